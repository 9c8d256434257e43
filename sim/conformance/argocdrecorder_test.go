package conformance

import (
	"encoding/json"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

var argoFolder = flag.String("argocd", "", "a folder with argocd and redis-server, with which to record the syncs")

// An argoCD is the real controller, with a client in its namespace.
type argoCD struct {
	config *rest.Config
	home   *testcluster.Client
}

func TestRecordArgoCD(t *testing.T) {
	if *argoFolder == "" {
		t.Skip("needs -argocd")
	}
	interfaces, err := net.Interfaces()
	require.NoError(t, err)
	isOpen := func(i net.Interface) bool { return i.Flags&net.FlagUp != 0 && i.Flags&net.FlagLoopback == 0 }
	require.False(t, slices.ContainsFunc(interfaces, isOpen), "Argo CD listens on every address: run under unshare -n")

	argo := startArgoCD(t, testcluster.Whole(t))
	var running errgroup.Group
	running.SetLimit(8) // They mostly wait.
	for name, sync := range argoSyncs() {
		running.Go(func() error {
			t.Run(name, func(t *testing.T) { argo.record(t, name, sync) })
			return nil
		})
	}
	require.NoError(t, running.Wait())
}

func startArgoCD(t *testing.T, config *rest.Config) argoCD {
	home := testcluster.NewClient(t, config)
	home.Install(argoCRD("Application"), argoCRD("AppProject"))
	home = home.On(t, config)
	home.Namespace = "argocd"
	const label = "metadata: {labels: {app.kubernetes.io/part-of: argocd}}"
	home.Apply("test", api.NamespaceRef(home.Namespace).Stub())
	home.Apply("test", fixture.Named("v1", "ConfigMap", "argocd-cm", label))
	home.Apply("test", fixture.Named("v1", "Secret", "argocd-secret", label+", stringData: {server.secretkey: test}"))
	home.Apply("test", fixture.Named("argoproj.io/v1alpha1", "AppProject", "default",
		`spec: {sourceRepos: ["*"], destinations: [{server: "*", namespace: "*"}]}`))

	folder := t.TempDir()
	kubeconfig := testcluster.OnLoopback(t, config)
	start := func(file, name string, args ...string) {
		program := exec.CommandContext(t.Context(), filepath.Join(*argoFolder, file), args...)
		program.Args[0] = name // Argo CD goes by it, and so does its user agent.
		program.Dir = folder
		program.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + folder, "TMPDIR=" + folder, "KUBECONFIG=" + kubeconfig,
			"ARGOCD_FAKE_IN_CLUSTER=true", "ARGOCD_GPG_ENABLED=false",
		}
		require.NoError(t, program.Start())
		t.Cleanup(func() { _ = program.Wait() }) // It has been killed.
	}
	const redis = "--redis=127.0.0.1:6379"
	start("redis-server", "redis-server", "--bind", "127.0.0.1", "--save", "")
	start("argocd", "argocd-repo-server", redis, "--loglevel=error")
	start("argocd", "argocd-application-controller", redis, "--loglevel=error", "--namespace=argocd",
		"--repo-server=127.0.0.1:8081")
	return argoCD{config, home}
}

// repositoryOf returns a Git folder with the tags before and after.
func repositoryOf(t *testing.T, sync argoSync) string {
	folder := t.TempDir()
	git := func(args ...string) {
		settings := []string{"-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"}
		output, err := exec.CommandContext(t.Context(), "git", append(settings, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	commit := func(tag string, objects []object) {
		require.NoError(t, os.WriteFile(filepath.Join(folder, "all.yaml"), []byte(fixture.JSON(objects...)), 0o600))
		git("add", ".")
		git("commit", "-m", tag)
		git("tag", tag)
	}
	git("init")
	commit("before", sync.before)
	commit("after", sync.after)
	return folder
}

func (a argoCD) record(t *testing.T, name string, sync argoSync) {
	home, target := a.home.On(t, a.config), a.home.On(t, a.config)
	target.Namespace = name
	target.Apply("test", api.NamespaceRef(name).Stub())
	repository := repositoryOf(t, sync)
	syncTo := func(tag string) (application object, phase string) {
		application = home.Apply("test", fixture.Named("argoproj.io/v1alpha1", "Application", name, fmt.Sprintf(
			`spec: {project: default, source: {repoURL: "file://%s", path: ., targetRevision: %s},
			  destination: {server: "https://kubernetes.default.svc", namespace: %s},
			  syncPolicy: {automated: {prune: %t}, retry: {limit: 0}, syncOptions: [%s]}}`,
			repository, tag, name, !sync.keepsPruned, sync.options)))
		for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(time.Second) {
			application = home.Get(application)
			state := jsonvalue.MapAt(application, "status", "operationState")
			if jsonvalue.At(state, "syncResult", "source", "targetRevision") == tag && state["finishedAt"] != nil {
				return application, jsonvalue.TextAt(state, "phase")
			}
		}
		require.FailNow(t, "the sync has not ended", "%v", application["status"])
		return nil, ""
	}

	application, phase := syncTo("before")
	require.Equal(t, "Succeeded", phase, application["status"])
	if sync.meanwhile != nil {
		sync.meanwhile(target)
	}
	recorded := argoRecording{Before: syncedObjects(target)}
	recorded.Application = settingsOf(home.Get(application))
	_, recorded.Phase = syncTo("after")
	recorded.After = syncedObjects(target)
	encoded, err := json.Marshal(recorded)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(recordingOfSync(name), append(encoded, '\n'), 0o644))
}

// settingsOf keeps of an Application what a plan reads.
func settingsOf(application object) object {
	kept := api.RefTo(application).Stub()
	kept["spec"] = jsonvalue.With(jsonvalue.MapAt(application, "spec"), nil, "source")
	for _, field := range []string{"resources", "controllerNamespace"} {
		kept = jsonvalue.With(kept, jsonvalue.At(application, "status", field), "status", field)
	}
	return kept
}

// syncedObjects first gives the garbage collector its time.
func syncedObjects(c *testcluster.Client) []object {
	time.Sleep(5 * time.Second)
	objects := slices.Concat(c.List("v1", "ConfigMap"), c.List("v1", "Secret"), c.List("v1", "Service"),
		c.List("apps/v1", "Deployment"), c.List("batch/v1", "Job"))
	return slices.DeleteFunc(objects, func(o object) bool { return api.Metadata(o, "name") == "kube-root-ca.crt" })
}
