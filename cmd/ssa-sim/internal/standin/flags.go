// Package standin makes a simulator behave as kube-apiserver's flags ask, and tells its clients where it cannot.
package standin

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/sim"
)

// harmless has the flags that ask for what the simulator does anyway, each with its value, or "" for any.
var harmless = map[string]string{
	"etcd-servers":                     "",
	"service-account-issuer":           "",
	"service-account-key-file":         "",
	"service-account-signing-key-file": "",
	"advertise-address":                "",
	"allow-privileged":                 "true",
	"authorization-mode":               "RBAC",
	"insecure-port":                    "0",
}

// Flags are those of kube-apiserver that change its behaviour.
type Flags struct {
	set                      *pflag.FlagSet
	enabled, disabled        []string
	gates, apis              []string
	serviceRanges, nodePorts string
}

// AddFlags adds them to a set, which from then on passes over the flags that it does not know.
func AddFlags(set *pflag.FlagSet) *Flags {
	f := &Flags{set: set}
	set.StringSliceVar(&f.enabled, "enable-admission-plugins", nil, "")
	set.StringSliceVar(&f.disabled, "disable-admission-plugins", nil, "")
	set.StringSliceVar(&f.gates, "feature-gates", nil, "")
	set.StringSliceVar(&f.apis, "runtime-config", nil, "")
	set.StringVar(&f.serviceRanges, "service-cluster-ip-range", "", "")
	set.StringVar(&f.nodePorts, "service-node-port-range", "", "")
	set.ParseErrorsAllowlist.UnknownFlags = true
	return f
}

// Apply changes options as the parsed arguments say. It returns a warning for each thing that it cannot honour.
func (f *Flags) Apply(args []string, options *sim.Options) (warnings []string, err error) {
	options.Bootstrap = true
	options.CallWebhooks = true
	options.AdmissionPlugins = sim.OptionalAdmissionPlugins()
	options.NodePorts = f.nodePorts
	for text := range strings.FieldsFuncSeq(f.serviceRanges, func(r rune) bool { return r == ',' }) {
		cidr, err := netip.ParsePrefix(text)
		if err != nil {
			return nil, fmt.Errorf("--service-cluster-ip-range: %w", err)
		}
		options.ServiceCIDRs = append(options.ServiceCIDRs, cidr)
	}
	ignored := slices.Concat(f.unknown(args), f.applyPlugins(options), f.applyGates(options), f.applyAPIs(options))
	for _, what := range ignored {
		warnings = append(warnings, "ssa-sim does not honour "+what)
	}
	return warnings, nil
}

// unknown names only the flags, since a value may be a credential.
func (f *Flags) unknown(args []string) (ignored []string) {
	for _, arg := range args {
		name, value, _ := strings.Cut(strings.TrimPrefix(arg, "--"), "=")
		usual, isKnown := harmless[name]
		isHarmless := isKnown && cmp.Or(usual, value) == value
		if strings.HasPrefix(arg, "--") && f.set.Lookup(name) == nil && !isHarmless {
			ignored = append(ignored, "--"+name)
		}
	}
	return ignored
}

// accepts reports whether a simulator of the chosen version can be made with some options.
func accepts(chosen *sim.Options, tried sim.Options) bool {
	tried.KubernetesVersion = chosen.KubernetesVersion
	_, err := sim.New(tried)
	return err == nil
}

func (f *Flags) applyPlugins(options *sim.Options) (ignored []string) {
	isKnown := func(name string) bool { return accepts(options, sim.Options{AdmissionPlugins: []string{name}}) }
	for _, name := range f.enabled {
		if isKnown(name) {
			options.AdmissionPlugins = append(options.AdmissionPlugins, name)
		} else {
			ignored = append(ignored, "--enable-admission-plugins="+name)
		}
	}
	for _, name := range f.disabled {
		if isKnown(name) { // Any other is off already.
			options.DisabledAdmissionPlugins = append(options.DisabledAdmissionPlugins, name)
		}
	}
	return ignored
}

// applyGates adds the gates in turns, since one may be accepted only after another that it depends on.
func (f *Flags) applyGates(options *sim.Options) (ignored []string) {
	options.FeatureGates = map[string]bool{}
	add := func(setting string) bool {
		name, text, _ := strings.Cut(setting, "=")
		isOn, err := strconv.ParseBool(strings.TrimSpace(text))
		gates := maps.Clone(options.FeatureGates)
		gates[strings.TrimPrefix(strings.TrimSpace(name), "kube:")] = isOn
		if err != nil || !accepts(options, sim.Options{FeatureGates: gates}) {
			return false
		}
		options.FeatureGates = gates
		return true
	}
	waiting := slices.Clone(f.gates)
	for before := 0; before != len(waiting); {
		before = len(waiting)
		waiting = slices.DeleteFunc(waiting, add)
	}
	for _, setting := range waiting {
		ignored = append(ignored, "--feature-gates="+setting)
	}
	return ignored
}

func (f *Flags) applyAPIs(options *sim.Options) (ignored []string) {
	options.RuntimeConfig = map[string]string{}
	for _, setting := range f.apis {
		name, value, _ := strings.Cut(setting, "=")
		value = cmp.Or(value, "true")
		if serves(options, name, value) {
			options.RuntimeConfig[name] = value
		} else {
			ignored = append(ignored, "--runtime-config="+setting)
		}
	}
	return ignored
}

// serves reports whether a setting is understood, and brings the version that it turns on.
func serves(options *sim.Options, name, value string) bool {
	simulator, err := sim.New(sim.Options{
		KubernetesVersion: options.KubernetesVersion,
		FeatureGates:      options.FeatureGates,
		RuntimeConfig:     map[string]string{name: value},
	})
	if err != nil || value != "true" || strings.HasPrefix(name, "api/") {
		return err == nil
	}
	return slices.ContainsFunc(simulator.Resources(), func(r metav1.APIResource) bool {
		return strings.HasPrefix(name+"/", path.Join(r.Group, r.Version)+"/")
	})
}
