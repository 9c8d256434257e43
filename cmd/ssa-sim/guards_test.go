package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// These stories show that a plan never deploys, always ends and shows no Secret.

const upgradeOrInstall = "helm upgrade --install shop chart -n $NS"

func (w *world) writeScript(name, text string) {
	w.writeText(name, "#!/bin/sh\n"+text+"\n")
	require.NoError(w, os.Chmod(filepath.Join(w.folder, name), 0o700))
}

func TestAWrapperThatChoosesItsOwnClusterIsNotStarted(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.chart(fixture.Settings(""))
		for _, tool := range []string{"helm", "kubectl"} {
			binary := strings.TrimSpace(w.must("command -v " + tool))
			own := " --kubeconfig " + strings.TrimSpace(w.must("echo $KUBECONFIG"))
			w.writeScript("bin/"+tool, binary+" version >/dev/null; exec "+binary+own+` "$@"`)
		}
		for _, line := range []string{
			"plan -- " + upgradeOrInstall,
			"plan --trust-command -- timeout 60 " + upgradeOrInstall,
			"exec --as nobody -- kubectl create -n $NS cm settings",
		} {
			assert.Contains(w, w.exits(2, "PATH=$PWD/bin:$PATH ssa-sim "+line), "did not reach ssa-sim")
		}
		assert.Empty(w, w.objects())
		assert.Contains(w, w.exits(2, "ssa-sim plan -- helm version"), "never contacted", "the probe is no contact")
		assert.NotContains(w, w.must("ssa-sim dump -- "+upgradeOrInstall), "probe")
	})
}

func TestAScriptThatSwitchesContextIsRefused(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.must("kubectl config set-context staging --cluster test")
		w.writeScript("deploy", "kubectl config use-context staging; kubectl create -n $NS cm settings; true")
		for _, line := range []string{"exec", "plan --trust-command"} {
			assert.Contains(w, w.exits(2, "ssa-sim "+line+" -- ./deploy"), `has switched to the context "staging"`)
		}
		assert.Empty(w, w.objects())
	})
}

func TestAPlanThatIsCutShortGivesNoVerdict(t *testing.T) {
	story(t, func(w *world) {
		const planning = "ssa-sim plan --trust-command -- "
		assert.Contains(w, w.exits(2, planning+`sh -c 'trap "exit 0" TERM; kill -TERM $PPID; sleep 3600'`),
			"interrupted")
		assert.Contains(w, w.exits(2, planning+`sh -c 'kill -KILL $$'`), "ended by a signal")
		assert.Contains(w, w.exits(2, planning+`sh -c 'printf "Go on? [y/N] "; sleep 3600'`), "asks a question")
		assert.Regexp(w, "(?s)may have reached a real cluster.*deployed", w.exits(2, planning+"echo deployed"))
		assert.Equal(w, "ended\n", w.must(`nohup ssa-sim exec -- sh -c 'kill -HUP $PPID; sleep 0.3; echo ended'`))
	})
}

func TestASignalEndsAPlanWhoseReadHangs(t *testing.T) {
	story(t, func(w *world) {
		w.write("app.yaml", fixture.Settings(""))
		w.connect(testcluster.Intercept(w.config,
			func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
				if !strings.Contains(r.URL.Path, "/configmaps") {
					return next.RoundTrip(r)
				}
				w.writeText("asked", "")
				<-r.Context().Done()
				return nil, r.Context().Err()
			}))
		const terminating = " & until [ -e asked ]; do sleep 0.05; done; rm asked; kill -TERM $!; wait $!"
		for _, source := range []string{"--trust-command -- " + applyAsCI, "-f app.yaml -n $NS --field-manager ci"} {
			assert.Contains(w, w.exits(2, "ssa-sim plan "+source+terminating), "interrupted")
		}
	})
}

func TestACommentHasNothingThatTheCommandPrinted(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.chart(fixture.Settings(""))
		w.writeText("chart/values.schema.json", `{"properties": {"password": {"pattern": "^[a-z]+$"}}}`)
		planned := w.run("ssa-sim plan -o markdown -- " + upgradeOrInstall + " --set password=hunter2")
		assert.Equal(w, 1, planned.status)
		assert.Contains(w, planned.stdout, "helm exits with 1. Its output is in the log")
		assert.NotContains(w, planned.stdout, "hunter2")
		assert.Contains(w, planned.stderr, "does not match pattern")
	})
}

func TestHelmUpgradesFromARedactedDumpUnlessItReusesValues(t *testing.T) {
	storyWithTools(t, func(w *world) {
		const password = `'{{ required "a password" .Values.password }}'`
		w.chart()
		w.writeText("chart/templates/all.yaml",
			"{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {p: "+
				password+"}}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: copy}, data: {p: "+password+"}}")
		w.must(upgradeOrInstall + " --set password=hunter2-old")
		dumped := w.must("ssa-sim dump -- " + upgradeOrInstall + " | tee dump.yaml")
		assert.NotRegexp(w, "hunter2|aHVudGVy", dumped)

		const offline = "KUBECONFIG=none ssa-sim plan --live dump.yaml -- " + upgradeOrInstall
		planned := w.must(offline + " --set password=hunter2-new")
		assert.Contains(w, planned, "stand-ins")
		assert.NotContains(w, planned, "hunter2")
		for _, reusing := range []string{"", " --reuse-values", " --reuse-values --set password=hunter2-new"} {
			assert.Contains(w, w.exits(2, offline+reusing), "--show-secrets")
		}
		w.must("ssa-sim dump --show-secrets -- " + upgradeOrInstall + " >dump.yaml")
		assert.Contains(w, w.must(offline), "2 unchanged")
	})
}

func TestAnIgnoredPathHidesNoReplacement(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.stock.Create("kubectl-replace", fixture.Merged(fixture.Settings("a: v"), "metadata: {labels: {version: a}}"))
		w.write("app.yaml", fixture.Merged(fixture.Settings("a: v"), "metadata: {labels: {version: b}}"))
		w.exits(3,
			"ssa-sim plan --exit-code --ignore-path .metadata.labels -- kubectl replace --force -n $NS -f app.yaml")
	})
}

func TestAWebhooksRefusalIsNoMissingPermission(t *testing.T) {
	story(t, func(w *world) {
		w.write("app.yaml", fixture.Settings(""))
		const planning = "ssa-sim plan -f app.yaml -n $NS --field-manager ci --server-dry-run"
		w.stock.As(w.config, "reader", `{apiGroups: [""], resources: [configmaps], verbs: [get]}`)
		assert.Contains(w, w.must(planning+" --as reader"), "the server's dry run, which was forbidden")

		refusing := testcluster.Webhook(w.T, func(*admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
			message := `forbidden: User "ann" cannot share resource "settings"`
			return &admissionv1.AdmissionResponse{Result: &metav1.Status{Code: http.StatusForbidden, Message: message}}
		})
		rules := `rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]`
		w.stock.Install(testcluster.WebhookConfiguration("Validating", w.stock.Namespace, w.stock.Namespace, rules,
			refusing))
		w.exits(1, planning)
	})
}

func TestTheItemsOfAListThatIsAHookAreNoMembers(t *testing.T) {
	storyWithTools(t, func(w *world) {
		hook := fixture.Map("{apiVersion: v1, kind: List, metadata: {annotations: {helm.sh/hook: pre-rollback}}}")
		hook["items"] = []any{configMap("hook", "")}
		w.chart(fixture.Settings(""), hook)
		w.predictsHelm("")
	})
}

func TestAHooksLogsAreNoObstacle(t *testing.T) {
	storyWithTools(t, func(w *world) {
		w.chart(fixture.Merged(fixture.Pod("check", "restartPolicy: Never"),
			"metadata: {annotations: {helm.sh/hook: pre-install, helm.sh/hook-output-log-policy: hook-succeeded}}"))
		assert.Contains(w, w.must("ssa-sim plan -- "+upgradeOrInstall), "not checked: the logs of hooks")
	})
}
