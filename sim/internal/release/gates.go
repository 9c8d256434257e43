package release

import (
	"sync"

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

// Upstream keeps its feature gates and its CEL version in globals. So any number of
// requests may run under one release, and those of another wait until they are done.
var emulation struct {
	mu      sync.Mutex
	current *Release
	running int
	// busy is held while running is not 0. It is no Cond, which could not be shared among synctest bubbles.
	busy sync.Mutex
}

// Enter makes upstream's code behave as the release does, until leave is called.
// It may be called again before that.
func (r *Release) Enter() (leave func()) {
	e := &emulation
	for e.mu.Lock(); e.running > 0 && e.current != r; e.mu.Lock() {
		e.mu.Unlock()
		e.busy.Lock()
		e.busy.Unlock() //nolint:staticcheck // Getting the lock is the wait.
	}
	defer e.mu.Unlock()
	if e.running == 0 {
		e.busy.Lock()
	}
	if e.current != r {
		r.emulate()
	}
	e.current, e.running = r, e.running+1
	return finish
}

func finish() {
	e := &emulation
	e.mu.Lock()
	defer e.mu.Unlock()
	e.running--
	if e.running == 0 {
		e.busy.Unlock()
	}
}

// emulate does what kube-apiserver's --emulated-version and --allow-privileged do.
func (r *Release) emulate() {
	emulated := utilversion.MajorMinor(1, r.Minor)
	effective := Effective().(basecompatibility.MutableEffectiveVersion)
	effective.SetEmulationVersion(emulated)
	effective.SetMinCompatibilityVersion(r.Compatibility())
	gates := utilfeature.DefaultMutableFeatureGate.(interface {
		SetEmulationVersionAndMinCompatibilityVersionWithLogger(logger klog.Logger, emulated, compatible *utilversion.Version) error
	})
	utilruntime.Must(gates.SetEmulationVersionAndMinCompatibilityVersionWithLogger(logr.Discard(), emulated, r.Compatibility()))
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
}

// Effective returns the version that upstream's code is emulating.
func Effective() basecompatibility.EffectiveVersion {
	return compatibility.DefaultComponentGlobalsRegistry.EffectiveVersionFor(basecompatibility.DefaultKubeComponent)
}
