package connection_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

const kubeconfig = `
current-context: production
contexts:
- {name: production, context: {cluster: production, user: admin, namespace: shop}}
- {name: my staging, context: {cluster: staging, user: plugin}}
clusters:
- {name: production, cluster: {server: "https://127.0.0.1:1"}}
- {name: staging, cluster: {server: "https://127.0.0.1:2"}}
users:
- {name: admin, user: {token: stored}}
- {name: plugin, user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: login, interactiveMode: Never}}}
`

// start gives the test a home and a kubeconfig of its own, some variables, and the settings of some flags.
func start(t *testing.T, variables string, flags ...string) *connection.Settings {
	home := t.TempDir()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if strings.HasPrefix(name, "HELM_") || strings.HasPrefix(name, "KUBE") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", home)
	t.Setenv("KUBERC", filepath.Join(home, "kuberc"))
	t.Setenv("KUBECONFIG", filepath.Join(home, "config"))
	require.NoError(t, os.WriteFile(os.Getenv("KUBECONFIG"), []byte(kubeconfig), 0o600))
	writeKuberc(t, "")
	for variable := range strings.SplitSeq(variables, ";") {
		if name, value, found := strings.Cut(variable, "="); found {
			t.Setenv(name, value)
		}
	}
	set := pflag.NewFlagSet("test", pflag.ContinueOnError)
	settings := connection.New(set)
	require.NoError(t, set.Parse(flags))
	return settings
}

func parse(command string) connection.Call { return connection.ParseCall(strings.Fields(command)) }

func writeKuberc(t *testing.T, content string) {
	text := "apiVersion: kubectl.config.k8s.io/v1beta1\nkind: Preference\n" + content
	require.NoError(t, os.WriteFile(os.Getenv("KUBERC"), []byte(text), 0o600))
}

func describe(t *testing.T, settings *connection.Settings) string {
	config, namespace, err := settings.Config()
	require.NoError(t, err)
	as := config.Impersonate
	return strings.Join(strings.Fields(fmt.Sprintln(config.Host, namespace, config.BearerToken, as.UserName,
		as.Groups)), " ")
}

func TestWhatChoosesACommandsClusterIsObeyed(t *testing.T) {
	const production, staging = "https://127.0.0.1:1 shop", "https://127.0.0.1:2 default"
	for _, c := range []struct{ variables, command, rest, want string }{
		{"", "helm list", "helm list", production + " stored []"},
		{"HELM_KUBECONTEXT=my staging", "helm list", "helm list", staging + " []"},
		{
			"HELM_KUBECONTEXT=my staging",
			"helm3 --kube-context production list", "helm3 list", production + " stored []",
		},
		{"HELM_KUBEASUSER=ann;HELM_KUBEASGROUPS=a,b", "helm list", "helm list", production + " stored ann [a b]"},
		{"HELM_KUBETOKEN=other", "/bin/helm list", "/bin/helm list", production + " other []"},
		{"", "helm list --kube-apiserver=https://127.0.0.1:3", "helm list", "https://127.0.0.1:3 shop stored []"},
		{"HELM_KUBECONTEXT=my staging", "kubectl get cm", "kubectl get cm", production + " stored []"},
		{"", "kubectl --as ann --as-group a --as-group b get cm", "kubectl get cm", production + " stored ann [a b]"},
		{"", "kubectl get cm -s https://127.0.0.1:3", "kubectl get cm", "https://127.0.0.1:3 shop stored []"},
		{"", "kubectl exec p -- run --token x", "kubectl exec p -- run --token x", production + " stored []"},
		{
			"",
			"kubectl create rolebinding r --user u",
			"kubectl create rolebinding r --user u", production + " stored []",
		},
		{
			"",
			"kubectl apply -fservice.yaml --as_group g --as a",
			"kubectl apply -fservice.yaml",
			production + " stored a [g]",
		},
		{"", "kubectl logs p -f --as ann", "kubectl logs p -f", production + " stored ann []"},
		{"", "kubectl get cm -shttps://127.0.0.1:3", "kubectl get cm", "https://127.0.0.1:3 shop stored []"},
		{"", "timeout 60 kubectl get cm --token t", "timeout 60 kubectl get cm", production + " t []"},
		{"HELM_KUBECONTEXT=my staging", "timeout 1m helm list", "timeout 1m helm list", staging + " []"},
		{"", "./retry 3 helm list --kube-token t", "./retry 3 helm list", production + " t []"},
		{"", "helm upgrade --description -- --kube-token t", "helm upgrade --description --", production + " t []"},
		{"", "helm install --server-side --kube-token t", "helm install --server-side", production + " t []"},
		{"", "kapp deploy --kubeconfig $KUBECONFIG", "kapp deploy --kubeconfig $KUBECONFIG", production + " stored []"},
		{"HELM_KUBECONTEXT=production", "helmfile sync", "helmfile sync", production + " stored []"},
	} {
		t.Run(c.variables+" "+c.command, func(t *testing.T) {
			settings := start(t, c.variables)
			rest, err := settings.TakeFrom(parse(c.command))
			require.NoError(t, err)
			assert.Equal(t, c.rest, strings.Join(rest.Words(), " "))
			assert.Equal(t, c.want, describe(t, settings))
		})
	}
}

func TestWhatCannotBeObeyedIsRefused(t *testing.T) {
	for _, c := range []struct{ variables, flags, command, want string }{
		{"HELM_KUBECONTEXT=my staging", "--context=production", "helm list", "HELM_KUBECONTEXT contradicts"},
		{"", "--as=nobody", "kubectl --as=admin get cm", "--as contradicts"},
		{"", "--as=nobody", "kubectl --as-group=system:masters get cm", "--as-group contradicts"},
		{"HELM_NAMESPACE=a", "-n=b", "helm list", "choose one"},
		{"HELM_KUBECONTEXT=my staging", "", "./deploy.sh", "cannot be told whether ./deploy.sh obeys it"},
		{"", "", "kapp deploy --kubeconfig other", "would go past"},
		{"", "", "flux reconcile --server=https://127.0.0.1:3", "--server would go past"},
		{"", "", "env HELM_KUBEAPISERVER=https://127.0.0.1:3 helm list", "would go past"},
		{"", "", "sh -c true;kubectl get cm -s https://127.0.0.1:3", "-s would go past"},
		{"", "", "helm upgrade --newer-flag -- --kubeconfig other", "would go past"},
		{"", "", "helm upgrade --description --kubeconfig=other", "may be a flag"},
		{"", "", "kubectl get cm -Ashttps://127.0.0.1:3", "may name a server"},
		{"", "", "kubectl get cm --username ann", "cannot be obeyed"},
		{"", "", "kubectl get cm --context", "needs a value"},
	} {
		t.Run(c.command, func(t *testing.T) {
			_, err := start(t, c.variables, strings.Fields(c.flags)...).TakeFrom(parse(c.command))
			assert.ErrorContains(t, err, c.want)
		})
	}
}

func TestKubercCannotLeadPastTheKubeconfig(t *testing.T) {
	settings := start(t, "")
	writeKuberc(t, `
defaults: [{command: apply, options: [{name: context, default: other}]}]
aliases: [{name: ship, command: create, appendArgs: [--server=https://127.0.0.1:3]}]`)
	for _, verb := range []string{"apply", "ship"} {
		_, err := settings.TakeFrom(parse("kubectl " + verb))
		assert.ErrorContains(t, err, "kuberc gives the command")
	}
	_, err := settings.TakeFrom(parse("kubectl get"))
	assert.NoError(t, err)
}

func TestKubercCanForbidACredentialPlugin(t *testing.T) {
	settings := start(t, "", "--context", "my staging")
	writeKuberc(t, "credentialPluginPolicy: DenyAll")
	config, _, err := settings.Config()
	require.NoError(t, err)
	assert.Equal(t, clientcmdapi.PluginPolicyDenyAll, config.ExecProvider.PluginPolicy.PolicyType)
}

func TestAPlanOfAReleaseFollowsHelmsVariables(t *testing.T) {
	settings := start(t, "HELM_KUBECONTEXT=my staging;HELM_NAMESPACE=web;HELM_KUBEASUSER=ann", "--as=bob")
	require.NoError(t, settings.FollowHelm())
	assert.Equal(t, "https://127.0.0.1:2 web bob []", describe(t, settings))
	namespace, err := settings.OfflineNamespace()
	require.NoError(t, err)
	assert.Equal(t, "web", namespace)
}

func TestTheCommandGetsNoVariableThatNamesACluster(t *testing.T) {
	start(t, "HELM_KUBETOKEN=a;KUBERNETES_SERVICE_HOST=b;KUBERNETES_MASTER=c;HELM_DRIVER=configmap")
	environment := strings.Join(connection.Environment(), "\n")
	assert.NotRegexp(t, "HELM_KUBE|KUBERNETES_", environment)
	assert.Contains(t, environment, "HELM_DRIVER=configmap")
}

func TestAPrintedCommandGoesToTheSameClusterAsTheSameUser(t *testing.T) {
	settings := start(t, "HELM_KUBETOKEN=hunter2",
		"--context", "my staging", "--as", "ann; rm", "--server", "https://ann:hunter2@127.0.0.1:3")
	require.NoError(t, settings.FollowHelm())
	describe(t, settings)
	want := self(t) + " audit --kubeconfig " + os.Getenv("KUBECONFIG") +
		` --server https://127.0.0.1:3 --as 'ann; rm' --token "${HELM_KUBETOKEN:?}" --context 'my staging'`
	assert.Equal(t, want, settings.CommandLine("ssa-sim", "audit"))
}

func TestAPrintedCommandNamesTheCurrentContextAndEveryKubeconfig(t *testing.T) {
	settings := start(t, "")
	both := os.Getenv("KUBECONFIG") + string(os.PathListSeparator) + filepath.Join(t.TempDir(), "other")
	t.Setenv("KUBECONFIG", both)
	assert.Equal(t, "kubectl get --context '<context of the dump>'", settings.CommandLine("kubectl", "get"))
	_, _, err := settings.Connect()
	require.NoError(t, err)
	assert.Equal(t, "KUBECONFIG="+both+" kubectl get --context production", settings.CommandLine("kubectl", "get"))
}

func TestEveryKubercThatSomeKubectlReadsIsChecked(t *testing.T) {
	settings := start(t, "")
	writeKuberc(t, "defaults: [{command: apply, options: [{name: kubeconfig, default: other}]}]")
	usual := filepath.Join(os.Getenv("HOME"), ".kube", "kuberc")
	require.NoError(t, os.Mkdir(filepath.Dir(usual), 0o700))
	require.NoError(t, os.Rename(os.Getenv("KUBERC"), usual))
	writeKuberc(t, "")
	harmless := os.Getenv("KUBERC")
	for command, isRefused := range map[string]bool{
		"kubectl apply":                      true,
		"./deploy":                           true,
		"kubectl apply --kuberc " + harmless: false,
		"kubectl apply --kuberc " + usual + " --kuberc=" + harmless: true,
	} {
		_, err := settings.TakeFrom(parse(command))
		assert.Equal(t, isRefused, err != nil, command)
	}
	t.Setenv("KUBECTL_KUBERC", "false")
	_, err := settings.TakeFrom(parse("kubectl apply"))
	assert.NoError(t, err)
}

func TestOnlyAToolsOwnCommandsNeedNoTrust(t *testing.T) {
	start(t, "")
	for command, needsTrust := range map[string]bool{
		"helm --burst-limit 200 --qps 50 --debug upgrade a b": false,
		"kubectl -f app.yaml apply":                           false,
		"kubectl create --save-config -f app.yaml":            false,
		"kubectl create -n shop cm a":                         false,
		"kubectl create tenant":                               true,
		"kubectl tenant":                                      true,
		"helm secrets upgrade a b":                            true,
		"helm upgrade a b --post-renderer ./hook":             true,
		"timeout 60 helm upgrade a b":                         true,
	} {
		assert.Equal(t, needsTrust, errors.Is(parse(command).CheckPlannable(), connection.ErrUnknownProgram), command)
	}
}

func TestAProbeNeverRunsAScript(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	assert.Equal(t, strings.Fields("timeout -s KILL 60 helm status m"),
		parse("timeout -s KILL 60 helm upgrade").Probe("m"))
	assert.Nil(t, parse("timeout 60 ./deploy helm").Probe("m"))
	assert.Nil(t, parse("./deploy").Probe("m"))
}

// self returns the name by which a printed command starts this program.
func self(t *testing.T) string {
	if _, err := exec.LookPath("ssa-sim"); err == nil {
		return "ssa-sim"
	}
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

var stock = escape.Syntax{Mode: escape.Off}

func TestACommandIsPrintedAgainOnlyIfThatIsSafe(t *testing.T) {
	settings := start(t, "HELM_NAMESPACE=web;HELM_DRIVER=configmap")
	describe(t, settings)
	want := "HELM_DRIVER=configmap " + self(t) + " exec --markers=off -n web --kubeconfig " + os.Getenv("KUBECONFIG") +
		" --context production -- helm upgrade a b --force"
	assert.Equal(t, want, settings.Again(parse("helm upgrade a b --force"), stock, "shop"))
	for _, command := range []string{
		"kubectl apply -f-", "kubectl apply --filename=-", "kubectl apply -f a.yaml,-", "kubectl apply -f /dev/stdin",
		"helm upgrade a b -f /dev/fd/63", "helm upgrade a b --set a=b", "helm upgrade a b --repo http://ci:pw@host",
		"helm upgrade a https://host/b.tgz?signature=s", "./deploy",
	} {
		assert.Empty(t, settings.Again(parse(command), stock, "shop"), command)
	}
}

func TestHelmsWayOutHasHelmsFlagsOrRunsUnderExec(t *testing.T) {
	settings := start(t, "", "--as", "ann")
	describe(t, settings)
	file := os.Getenv("KUBECONFIG")
	assert.Equal(t, "helm rollback a --kubeconfig "+file+" --kube-as-user ann --kube-context production",
		settings.HelmLine("", stock, "helm", "rollback", "a"))
	assert.Equal(t, self(t)+" exec --kubeconfig "+file+" --as ann --context production -- helm rollback a",
		settings.HelmLine("", escape.Syntax{}, "helm", "rollback", "a"))
}

func TestADumpDecidesWhereItsFixesGo(t *testing.T) {
	staging := plan.Identity{Context: "my staging", Server: "https://127.0.0.1:2"}
	settings := start(t, "")
	require.NoError(t, settings.UseDump(staging))
	assert.Equal(t, "kubectl --kubeconfig "+os.Getenv("KUBECONFIG")+" --context 'my staging'",
		settings.CommandLine("kubectl"))

	require.NoError(t, settings.UseDump(plan.Identity{Context: "production", Server: "https://127.0.0.1:3"}))
	assert.Contains(t, settings.CommandLine("kubectl"), "--server https://127.0.0.1:3", "only the name is the same")

	assert.NoError(t, start(t, "", "--context", "my staging").UseDump(staging))
	assert.ErrorContains(t, start(t, "", "--context", "production").UseDump(staging),
		`the dump is of the context "my staging"`)
	assert.Error(t, start(t, "", "--context", "unknown").UseDump(staging))
}

func TestHelmsPluginRefusesAContextThatHelmDoesNotKnowOf(t *testing.T) {
	assert.ErrorContains(t, start(t, "HELM_NAMESPACE=shop", "--context", "my staging").CheckPluginContext(),
		"--kube-context")
	assert.NoError(t, start(t, "HELM_NAMESPACE=web", "--context", "my staging").CheckPluginContext())
}
