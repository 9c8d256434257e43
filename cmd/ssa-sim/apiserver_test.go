package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/keyutil"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// startStandIn starts the scripts as envtest does, and returns an administrator's configuration.
func startStandIn(t *testing.T, flags ...string) *rest.Config {
	folder := t.TempDir()
	output, err := exec.Command("ssa-sim", "envtest", folder).CombinedOutput()
	require.NoError(t, err, "%s", output)

	key, err := ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotAfter:    time.Now().Add(time.Hour),
	}
	signed, err := x509.CreateCertificate(cryptorand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})
	privateKey, err := keyutil.MarshalPrivateKeyToPEM(key)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "apiserver.crt"), certificate, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "apiserver.key"), privateKey, 0o600))

	etcd := startOnFreePort(t, filepath.Join(folder, "etcd"), "--listen-client-urls=http://127.0.0.1:")
	health, err := http.Get("http://" + etcd + "/health")
	require.NoError(t, err)
	require.NoError(t, health.Body.Close())
	require.Equal(t, http.StatusOK, health.StatusCode)

	flags = append(flags, "--cert-dir="+folder, "--client-ca-file="+filepath.Join(folder, "apiserver.crt"))
	return &rest.Config{
		Host: "https://" + startOnFreePort(t, filepath.Join(folder, "kube-apiserver"), "--secure-port=",
			flags...),
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate, CertData: certificate, KeyData: privateKey},
	}
}

func startOnFreePort(t *testing.T, program, portFlag string, flags ...string) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	address = listener.Addr().String()
	_, port, _ := net.SplitHostPort(address)
	server := exec.Command(program, append(flags, portFlag+port)...)
	server.Stderr = os.Stderr
	require.NoError(t, server.Start())
	t.Cleanup(func() { assert.NoError(t, errors.Join(server.Process.Signal(os.Interrupt), server.Wait())) })
	require.Eventually(t, func() bool {
		connection, err := net.Dial("tcp", address)
		return err == nil && connection.Close() == nil
	}, time.Minute, 10*time.Millisecond)
	return address
}

func warningsOf(t *testing.T, client *testcluster.Client, object api.Object) []string {
	patch := api.Patch{Type: types.ApplyYAMLPatchType, Manager: "test", Body: object}
	answer, err := client.Server(object).Patch(t.Context(), patch)
	require.NoError(t, err)
	return answer.Warnings
}

func TestTheStandInHonoursFlagsThatChangeBehaviour(t *testing.T) {
	client := testcluster.NewClient(t, startStandIn(t,
		"--enable-admission-plugins=AlwaysPullImages",
		"--disable-admission-plugins=ServiceAccount",
		"--service-cluster-ip-range=10.9.0.0/24",
		"--service-node-port-range=100-200",
		"--feature-gates=ContainerStopSignals=true",
		"--runtime-config=batch/v1=false",
	))
	pod := fixture.JSON(client.Create("test", fixture.Pod("p",
		"os: {name: linux}, containers: [{name: app, image: 'app:1', lifecycle: {stopSignal: SIGINT}}]")))
	assert.Contains(t, pod, `"imagePullPolicy":"Always"`)
	assert.Contains(t, pod, `"stopSignal":"SIGINT"`)
	service := client.Create("test", fixture.Service("web", "type: NodePort, ports: [{port: 80, nodePort: 150}]"))
	assert.Regexp(t, `^10\.9\.0\.`, jsonvalue.At(service, "spec", "clusterIP"))

	jobs := client.Server(service).Address.Server.Request(http.MethodGet, "/apis/batch/v1/jobs")
	assert.True(t, apierrors.IsNotFound(jobs.Do(t.Context()).Error()))
}

func TestTheStandInWarnsItsClients(t *testing.T) {
	config := startStandIn(t, "--audit-log-path=-")
	client := testcluster.NewClient(t, config)
	assert.Empty(t, warningsOf(t, client, fixture.Settings("")), "this client has been told")
	_, err := client.Send(fixture.Settings("a: "+unset), api.Patch{Type: types.ApplyYAMLPatchType, Manager: "ci"})
	assert.ErrorContains(t, err, "expected string", "it is stock")

	config.UserAgent = "another"
	another, err := kubernetes.NewForConfig(config)
	require.NoError(t, err)
	warnings := another.CoreV1().RESTClient().Get().Resource("namespaces").Do(t.Context()).Warnings()
	require.Len(t, warnings, 1)
	assert.Equal(t, "ssa-sim does not honour --audit-log-path", warnings[0].Text)
}
