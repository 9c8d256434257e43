package connection

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// A grammar says which flags of a tool take the next word for their value. A flag that it lacks is taken to have
// none, so the word after it is still looked at, and no connection flag is missed.
type grammar struct {
	// switches are the flags without a value that may stand before the verb.
	switches sets.Set[string]
	values   sets.Set[string]
	// switchesOfVerb has the flags of values that take none with some verb.
	switchesOfVerb map[string][]string
	// underscoresAreDashes is set if --as_group means --as-group.
	underscoresAreDashes bool
}

func flagSet(text string) sets.Set[string] { return sets.New(strings.Fields(text)...) }

var helmSetFlags = []string{"--set", "--set-file", "--set-json", "--set-literal", "--set-string"}

// grammars have the flags of Helm 3.19 and 4.2, and of kubectl 1.34, for the commands that can be planned.
var grammars = map[Program]grammar{
	Helm: {
		switches: flagSet("--debug --help -h --kube-insecure-skip-tls-verify"),
		values: flagSet(`-a -f -l -m -n -o -s --api-versions --burst-limit --ca-file --cascade --cert-file --color
			--colour --content-cache --description --filter --history-max --key-file --keyring --kube-apiserver
			--kube-as-group --kube-as-user --kube-ca-file --kube-context --kube-tls-server-name --kube-token
			--kube-version --kubeconfig --labels --max --name-template --namespace --offset --output --output-dir
			--password --post-renderer --post-renderer-args --qps --registry-config --repo --repository-cache
			--repository-config --revision --selector --server-side --show-only --template --time-format --timeout
			--username --values --version`).Insert(helmSetFlags...),
		switchesOfVerb: map[string][]string{
			"get":      {"-a"},
			"list":     {"-a"},
			"ls":       {"-a"},
			"install":  {"--server-side"},
			"template": {"--server-side"},
		},
	},
	Kubectl: {
		switches: flagSet(`--disable-compression --help -h --insecure-skip-tls-verify --match-server-version
			--warnings-as-errors`),
		values: flagSet(`-L -c -e -f -k -l -n -o -p -r -s -v --address --aggregation-rule --annotation --annotations
			--api-group --api-version --as --as-group --as-uid --as-user-extra --audience --bound-object-kind
			--bound-object-name --bound-object-uid --cache-dir --categories --cert --certificate-authority
			--chunk-size --class --client-certificate --client-key --cluster --cluster-ip --clusterip --clusterrole
			--concurrency --container --containers --context --copy-to --cpu --current-replicas --custom
			--default-backend --description --docker-email --docker-password --docker-server --docker-username
			--duration --env --external-ip --external-name --field-manager --field-selector --filename --for --from
			--from-env-file --from-file --from-literal --grace-period --group --hard --image --image-pull-policy --key
			--keys --kubeconfig --kuberc --kustomize --label-columns --labels --limit-bytes --limits
			--load-balancer-ip --log-flush-frequency --max --max-log-requests --max-unavailable --memory --min
			--min-available --name --namespace --node-port --non-resource-url --output --override-type --overrides
			--password --patch --patch-file --pod-running-timeout --pod-selector --port --preemption-policy --prefix
			--profile --profile-output --protocol --proxy-url --prune-allowlist --raw --replicas --request-timeout
			--requests --resource --resource-name --resource-version --restart --retries --revision --role --rule
			--schedule --scopes --selector --server --serviceaccount --session-affinity --set-image --since
			--since-time --skip-wait-for-delete-timeout --sort-by --subresource --tail --target --target-port --tcp
			--template --timeout --tls-server-name --to-revision --token --type --types --user --username --v --value
			--verb --verbs --vmodule`),
		switchesOfVerb: map[string][]string{
			"config": {"--raw"},
			"logs":   {"-f", "-p", "--prefix"},
			"top":    {"--containers"},
		},
		underscoresAreDashes: true,
	},
}

// verbOf mirrors cobra's stripFlags: before the verb, any flag but a known switch takes the next word.
func (g grammar) verbOf(words []string) string {
	for i := 0; i < len(words) && words[i] != "--"; i++ {
		word := words[i]
		if !strings.HasPrefix(word, "-") {
			return word
		}
		standsAlone := !strings.Contains(word, "=") && (strings.HasPrefix(word, "--") || len(word) == 2)
		if standsAlone && !g.switches.Has(g.normalized(word)) {
			i++
		}
	}
	return ""
}

func (g grammar) normalized(flag string) string {
	if g.underscoresAreDashes {
		return strings.ReplaceAll(flag, "_", "-")
	}
	return flag
}

func (g grammar) takesValue(verb, flag string) bool {
	return g.values.Has(flag) && !slices.Contains(g.switchesOfVerb[verb], flag)
}

// firstArgument reads one argument from the start of some words, as pflag does.
func (g grammar) firstArgument(verb string, words []string) argument {
	word := words[0]
	if word == "-" || !strings.HasPrefix(word, "-") {
		return argument{words: words[:1], value: word}
	}
	flag, value, hasValue := g.split(verb, word)
	switch {
	case hasValue || !g.takesValue(verb, flag):
		return argument{words: words[:1], flag: flag, value: value}
	case len(words) == 1:
		return argument{words: words, flag: flag, lacksValue: true}
	}
	return argument{words: words[:2], flag: flag, value: words[1]}
}

// split returns the flag of a word, and the value that is attached to it.
func (g grammar) split(verb, word string) (flag, value string, hasValue bool) {
	if strings.HasPrefix(word, "--") {
		flag, value, hasValue = strings.Cut(word, "=")
		return g.normalized(flag), value, hasValue
	}
	for i := 1; i < len(word); i++ {
		flag = "-" + word[i:i+1]
		rest := word[i+1:]
		if g.takesValue(verb, flag) || strings.HasPrefix(rest, "=") {
			return flag, strings.TrimPrefix(rest, "="), rest != ""
		}
	}
	return flag, "", false
}
