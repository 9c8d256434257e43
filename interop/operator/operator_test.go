package operator

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

func webhookConfiguration() *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "reminders"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "reminders.example.com", SideEffects: new(
				admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			// envtest puts a loopback URL in the Service's place.
			ClientConfig: admissionv1.WebhookClientConfig{
				Service: &admissionv1.ServiceReference{Namespace: "default", Name: "operator", Path: new("/validate")},
			},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule: admissionv1.Rule{
					APIGroups:   []string{"example.com"},
					APIVersions: []string{"v1"},
					Resources:   []string{"reminders"},
				},
			}},
		}}}
}

// runManager returns a client that has no cache.
func runManager(t *testing.T, cluster *rest.Config, webhooks webhook.Server) client.Client {
	manager, err := ctrl.NewManager(cluster, ctrl.Options{
		Metrics:    metrics.Options{BindAddress: "0"},
		Controller: config.Controller{SkipNameValidation: new(true)},
	})
	require.NoError(t, err)
	require.NoError(t, addReconciler(manager))
	if webhooks != nil {
		webhooks.Register("/validate", newWebhook())
		require.NoError(t, manager.Add(webhooks))
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- manager.Start(ctx) }()
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, <-stopped)
	})
	direct, err := client.New(cluster, client.Options{})
	require.NoError(t, err)
	return direct
}

func followAReminder(t *testing.T, c client.Client, after time.Duration) {
	ctx := t.Context()
	key := client.ObjectKey{Namespace: "default", Name: "tea"}
	reminder := func(after string) *unstructured.Unstructured {
		r := newReminder()
		r.SetNamespace(key.Namespace)
		r.SetName(key.Name)
		r.Object["spec"] = map[string]any{"after": after}
		return r
	}
	eventually := func(condition func() bool) { require.Eventually(t, condition, 2*after+time.Minute, after/50) }
	eventually(func() bool {
		err := c.Create(ctx, reminder("soon"), client.DryRunAll)
		return err != nil && strings.Contains(err.Error(), "invalid duration")
	})
	tea := reminder(after.String())
	require.NoError(t, c.Create(ctx, tea))
	eventually(func() bool { return c.Get(ctx, key, tea) == nil && tea.Object["status"] != nil })
	assert.GreaterOrEqual(t, time.Since(tea.GetCreationTimestamp().Time), after)

	require.NoError(t, c.Delete(ctx, tea))
	eventually(func() bool { return apierrors.IsNotFound(c.Get(ctx, key, tea)) })
	require.NoError(t, c.Get(ctx, key, &corev1.ConfigMap{}))
}

func TestThreeHoursInVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster := simtest.New(t, simtest.Options{
			CRDs:      []string{"crds"},
			Simulator: sim.Options{WebhookHandler: newWebhook()},
		})
		c := runManager(t, cluster.Config(), nil)
		require.NoError(t, c.Create(t.Context(), webhookConfiguration()))
		cluster.Inject(simtest.Fault{Verb: "create", Resource: "configmaps", Nth: 1, LoseReply: true})
		followAReminder(t, c, 3*time.Hour)
	})
}

// standIns builds the command, and returns what KUBEBUILDER_ASSETS would be set to.
func standIns(t testing.TB) string {
	command := filepath.Join(t.TempDir(), "ssa-sim")
	build := exec.Command("go", "build", "-o", command, "./cmd/ssa-sim")
	build.Dir = "../.."
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	output, err = exec.Command(command, "envtest", t.TempDir()).Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(output))
}

var assets = map[string]func(testing.TB) string{"ssa-sim": standIns, "real": testcluster.Binaries}

func newEnvironment(folder string) *envtest.Environment {
	const patience = 2 * time.Minute // On a busy machine, a real server needs more than envtest's own limits.
	environment := &envtest.Environment{
		BinaryAssetsDirectory:    folder,
		UseExistingCluster:       new(false),
		ControlPlaneStartTimeout: patience,
		ControlPlaneStopTimeout:  patience,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: patience},
		WebhookInstallOptions:    envtest.WebhookInstallOptions{MaxTime: patience},
	}
	// A machine with no route has no address for a real server to advertise.
	environment.ControlPlane.GetAPIServer().Configure().Set("advertise-address", "192.0.2.1")
	return environment
}

func TestThroughEnvtest(t *testing.T) {
	for name, folder := range assets {
		t.Run(name, func(t *testing.T) {
			t.Setenv("KUBEBUILDER_ASSETS", folder(t))
			environment := newEnvironment("")
			environment.CRDDirectoryPaths = []string{"crds"}
			hooks := &environment.WebhookInstallOptions
			hooks.ValidatingWebhooks = []*admissionv1.ValidatingWebhookConfiguration{webhookConfiguration()}
			cluster, err := environment.Start()
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, environment.Stop()) })
			followAReminder(t, runManager(t, cluster, webhook.NewServer(webhook.Options{
				Host:    hooks.LocalServingHost,
				Port:    hooks.LocalServingPort,
				CertDir: hooks.LocalServingCertDir,
			})), 2*time.Second)

			guest, err := environment.AddUser(envtest.User{Name: "guest"}, nil)
			require.NoError(t, err)
			asGuest, err := client.New(guest.Config(), client.Options{})
			require.NoError(t, err)
			assert.True(t, apierrors.IsForbidden(asGuest.List(t.Context(), &corev1.SecretList{})))
		})
	}
}

func BenchmarkEnvtestStart(b *testing.B) {
	for name, folder := range assets {
		b.Run(name, func(b *testing.B) {
			found := folder(b)
			for b.Loop() {
				environment := newEnvironment(found)
				_, err := environment.Start()
				b.StopTimer()
				require.NoError(b, err)
				require.NoError(b, environment.Stop())
				b.StartTimer()
			}
		})
	}
}
