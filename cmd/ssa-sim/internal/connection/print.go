package connection

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ssa-sim/ssa-sim/escape"
)

// printedFlags choose the cluster and the user, and hold no credential.
var printedFlags = []string{
	"cluster", "server", "certificate-authority", "tls-server-name", "insecure-skip-tls-verify", "proxy-url",
	"user", "client-certificate", "client-key", "as", "as-uid", "as-group",
}

var fileFlags = []string{"certificate-authority", "client-certificate", "client-key"}

// placeholderContext stands for the context of a dump that does not say which cluster it is of. No kubeconfig has it,
// so a command fails until the user has put the right one there.
const placeholderContext = "<context of the dump>"

// A flag is one of our connection flags, with a value that is quoted for a shell.
type flag struct{ name, value string }

// CommandLine returns, for a shell, a call of ssa-sim or kubectl that goes to the same cluster as the same user,
// from any folder and whatever the current context is by then.
func (s *Settings) CommandLine(words ...string) string { return s.line(words, s.printed()) }

func (s *Settings) line(words []string, flags []flag) string {
	var line []string
	if kubeconfigs := s.kubeconfigs(); len(kubeconfigs) > 1 && s.withoutKubeconfig() == nil {
		line = []string{"KUBECONFIG=" + shellescape.Quote(strings.Join(kubeconfigs, string(os.PathListSeparator)))}
	}
	if words[0] == "ssa-sim" {
		words = slices.Concat(ownCommand(), words[1:])
	}
	line = append(line, shellescape.QuoteCommand(words))
	for _, f := range flags {
		separator := " "
		if strings.HasSuffix(f.name, "insecure-skip-tls-verify") {
			separator = "="
		}
		line = append(line, "--"+f.name+separator+f.value)
	}
	return strings.Join(line, " ")
}

// ownCommand returns words that start this program. Neither Helm nor krew puts it on the PATH under its own name.
var ownCommand = sync.OnceValue(func() []string {
	self, err := os.Executable()
	if _, notFound := exec.LookPath("ssa-sim"); notFound == nil || err != nil {
		return []string{"ssa-sim"}
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		return []string{"kubectl", "ssa-sim"}
	}
	return []string{self}
})

// printed returns the flags that choose the cluster and the user.
func (s *Settings) printed() (flags []flag) {
	if cluster := s.withoutKubeconfig(); cluster != nil {
		isOfCluster := func(f flag) bool { return !slices.Contains(identityFlags, f.name) }
		return append(slices.DeleteFunc(s.givenFlags(), isOfCluster), cluster...)
	}
	add := func(name, value string) { flags = append(flags, flag{name, shellescape.Quote(value)}) }
	if kubeconfigs := s.kubeconfigs(); len(kubeconfigs) == 1 {
		add("kubeconfig", kubeconfigs[0])
	}
	flags = append(flags, s.givenFlags()...)
	if s.dumped.Server != "" && s.serverOf(s.ContextName()) != s.dumped.Server {
		add("server", s.dumped.Server) // Other clusters may have a context of the same name.
	}
	if name := s.printedContext(); name != "" {
		add("context", name)
	}
	return flags
}

func (s *Settings) givenFlags() (flags []flag) {
	for _, name := range printedFlags {
		for _, value := range s.values(name) {
			flags = append(flags, flag{name, shellescape.Quote(printedValue(name, value))})
		}
	}
	if s.overrides.AuthInfo.Token != "" {
		// Without its token the command would act as another user, so the shell must refuse to run it.
		flags = append(flags, flag{"token", fmt.Sprintf(`"${%s:?}"`, cmp.Or(s.tokenVariable, "KUBE_TOKEN"))})
	}
	return slices.DeleteFunc(flags, func(f flag) bool { return !s.isPrinted(f.name) })
}

func (s *Settings) printedContext() string {
	if s.connected || s.namesCluster() || s.dumped.Context != "" {
		return s.ContextName()
	}
	return placeholderContext
}

// HelmLine is CommandLine for a call of Helm. driver is the value of HELM_DRIVER, or "". Helm runs under exec if it is
// to read markers, or has no flag for one of the settings.
func (s *Settings) HelmLine(driver string, syntax escape.Syntax, words ...string) string {
	flags := s.printed()
	names := map[string]string{"kubeconfig": "kubeconfig"}
	for _, setting := range helmSettings {
		names[setting.ours] = setting.flag
	}
	needsExec := syntax.Mode != escape.Off
	for i := range flags {
		flags[i].name = names[flags[i].name]
		needsExec = needsExec || flags[i].name == ""
	}
	if needsExec {
		return withDriver(driver, s.execLine(syntax, "", words))
	}
	return withDriver(driver, s.line(words, flags))
}

// Again returns a call of Helm or kubectl under exec, which gives it the same cluster, user and
// namespace. It is "" if the call cannot be run again, or may hold a secret. namespace is that of the kubeconfig.
func (s *Settings) Again(call Call, syntax escape.Syntax, namespace string) string {
	isUnprintable := slices.ContainsFunc(call.arguments, argument.isUnprintable)
	if call.Program() == Other || len(call.afterDash) > 0 || isUnprintable {
		return ""
	}
	driver := ""
	if call.Tool == Helm {
		namespace = cmp.Or(os.Getenv(helmNamespace), namespace)
		driver = os.Getenv(helmDriver)
	}
	if call.Has("-n", "--namespace") {
		namespace = ""
	}
	return withDriver(driver, s.execLine(syntax, namespace, call.Words()))
}

func (s *Settings) execLine(syntax escape.Syntax, namespace string, command []string) string {
	words := []string{"ssa-sim", "exec"}
	if syntax.Mode != escape.Both {
		words = append(words, "--markers="+syntax.Mode.String())
	}
	if syntax.Prefix != "" {
		words = append(words, "--escape-prefix="+syntax.Prefix)
	}
	if namespace != "" {
		words = append(words, "-n", namespace)
	}
	return s.CommandLine(words...) + " -- " + shellescape.QuoteCommand(command)
}

func withDriver(driver, line string) string {
	if driver == "" {
		return line
	}
	return helmDriver + "=" + shellescape.Quote(driver) + " " + line
}

var (
	stream = regexp.MustCompile(`(?:^|[,=])(?:-|/dev/stdin|/dev/fd/\d+|/proc/\w+/fd/\d+)(?:,|$)`)
	// urlWithCredentials matches a user, which may be a token, and a query, which may be a signature.
	urlWithCredentials = regexp.MustCompile(`://(?:[^/]*@|.*\?)`)
)

// IsStream reports the name of a file that cannot be read twice, such as standard input.
func IsStream(name string) bool { return stream.MatchString(name) }

func (a argument) isUnprintable() bool {
	setsValue := slices.Contains(helmSetFlags, a.flag) || a.flag == "--password"
	return setsValue || IsStream(a.value) || urlWithCredentials.MatchString(a.value)
}

func (s *Settings) kubeconfigs() (paths []string) {
	if s.kubeconfig != "" {
		return []string{absolute(s.kubeconfig)}
	}
	if !slices.Contains(s.ContextNames(), s.printedContext()) {
		return nil
	}
	for _, path := range filepath.SplitList(os.Getenv(clientcmd.RecommendedConfigPathEnvVar)) {
		if path != "" {
			paths = append(paths, absolute(path))
		}
	}
	return paths
}

func printedValue(name, value string) string {
	switch {
	case slices.Contains(fileFlags, name):
		return absolute(value)
	case name == "server" || name == "proxy-url":
		return withoutCredentials(value)
	}
	return value
}

var userInfo = regexp.MustCompile(`^(\w+://)?[^/]*@`)

func withoutCredentials(address string) string { return userInfo.ReplaceAllString(address, "$1") }

func absolute(path string) string {
	if resolved, err := filepath.Abs(path); err == nil {
		return resolved
	}
	return path
}
