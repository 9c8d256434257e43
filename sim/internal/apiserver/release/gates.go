package release

import (
	"github.com/go-logr/logr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"
	"k8s.io/component-base/featuregate"
	klog "k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/capabilities"
	_ "k8s.io/kubernetes/pkg/features" // It registers the gates.

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release/clientgates"
)

func init() { clientgates.Restore() }

// quietGates are upstream's feature gates, with the methods that do not log.
type quietGates interface {
	featuregate.MutableVersionedFeatureGate
	SetFromMapWithLogger(klog.Logger, map[string]bool) error
	SetEmulationVersionAndMinCompatibilityVersionWithLogger(_ klog.Logger, emulated, oldest *utilversion.Version) error
}

// emulate does what kube-apiserver's --emulated-version, --feature-gates and --allow-privileged do.
// previous is the release that has had the turn, or nil.
func (r *Release) emulate(previous *Release) {
	emulated := utilversion.MajorMinor(1, r.Minor)
	effective := Effective().(basecompatibility.MutableEffectiveVersion)
	effective.SetEmulationVersion(emulated)
	effective.SetMinCompatibilityVersion(r.Compatibility())
	gates := utilfeature.DefaultMutableFeatureGate.(quietGates)
	if previous != nil && previous.gates != nil {
		resetGates(gates, previous.gates)
	}
	utilruntime.Must(r.setGates(gates))
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
}

// Effective returns the version that upstream's code is emulating.
func Effective() basecompatibility.EffectiveVersion {
	return compatibility.DefaultComponentGlobalsRegistry.EffectiveVersionFor(basecompatibility.DefaultKubeComponent)
}

func (r *Release) setGates(gates quietGates) error {
	emulated := utilversion.MajorMinor(1, r.Minor)
	err := gates.SetEmulationVersionAndMinCompatibilityVersionWithLogger(logr.Discard(), emulated, r.Compatibility())
	if err != nil || r.gates == nil {
		return err
	}
	return gates.SetFromMapWithLogger(logr.Discard(), r.gates)
}

// resetGates forgets the gates together, since one may depend on another.
func resetGates(gates quietGates, set map[string]bool) {
	for name := range set {
		_ = gates.ResetFeatureValueToDefault(featuregate.Feature(name)) // Only the states in between can be wrong.
	}
}
