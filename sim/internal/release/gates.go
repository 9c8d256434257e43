package release

import (
	"github.com/go-logr/logr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/util/compatibility"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	basecompatibility "k8s.io/component-base/compatibility"
	klog "k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/capabilities"
	_ "k8s.io/kubernetes/pkg/features" // It registers the gates.

	"github.com/ssa-sim/ssa-sim/sim/internal/release/clientgates"
)

func init() { clientgates.Restore() }

// quietGates are upstream's feature gates, with the method that does not log.
type quietGates interface {
	SetEmulationVersionAndMinCompatibilityVersionWithLogger(_ klog.Logger, emulated, oldest *utilversion.Version) error
}

// emulate does what kube-apiserver's --emulated-version and --allow-privileged do.
func (r *Release) emulate() {
	emulated := utilversion.MajorMinor(1, r.Minor)
	effective := Effective().(basecompatibility.MutableEffectiveVersion)
	effective.SetEmulationVersion(emulated)
	effective.SetMinCompatibilityVersion(r.Compatibility())
	gates := utilfeature.DefaultMutableFeatureGate.(quietGates)
	err := gates.SetEmulationVersionAndMinCompatibilityVersionWithLogger(logr.Discard(), emulated, r.Compatibility())
	utilruntime.Must(err)
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
}

// Effective returns the version that upstream's code is emulating.
func Effective() basecompatibility.EffectiveVersion {
	return compatibility.DefaultComponentGlobalsRegistry.EffectiveVersionFor(basecompatibility.DefaultKubeComponent)
}
