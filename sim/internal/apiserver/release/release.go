// Package release has one value for each version of Kubernetes that is simulated.
package release

import (
	"cmp"
	"embed" // For the schemas.
	"fmt"
	goruntime "runtime"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/version"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// Each release's schemas come from a real server: scripts/all-versions writes them. Those of 1.34 are in typed/builtin.
//
//go:embed *.schemas
var archives embed.FS

func archived(name string) func() *mergeschema.Catalog {
	return sync.OnceValue(func() *mergeschema.Catalog {
		text, err := archives.ReadFile(name + ".schemas")
		utilruntime.Must(err)
		return mergeschema.OpenArchive(string(text))
	})
}

func publicSchemas() *mergeschema.Catalog { return (*mergeschema.Catalog)(builtin.Schemas()) }

// Default is the release of a caller who names none. Users' results depend on it, so it does not move with the table.
const Default = "1.34"

const (
	setOfObjectsWarning = "is not supported by server-side apply or CEL validation rules"
	quotaRequestWarning = ") should be less than limits."
)

// All has the releases in order.
var All = []*Release{
	{Minor: 34, patch: 3, Schemas: publicSchemas, Quirks: Quirks{
		LacksWarnings:            []string{setOfObjectsWarning, quotaRequestWarning},
		LacksPlugins:             []string{"PodResizeValidator"},
		CELWarningsNameTheType:   true,
		NullDevices:              true,
		ResetsFieldsInOneVersion: true,
		StatusOwnsMetadata:       true,
		StatusResets:             map[string][]string{"resourceclaims": {"spec"}, "servicecidrs": {}},
		IgnoresNumberFormats:     true,
		AcceptsTrailingData:      true,
		FailedUpdateWipesOwners:  true,
	}},
	{Minor: 35, patch: 12, Schemas: archived("1.35"), Quirks: Quirks{
		LacksWarnings:           []string{setOfObjectsWarning},
		LacksPlugins:            []string{"PodResizeValidator"},
		StatusOwnsMetadata:      true,
		StatusResets:            map[string][]string{"servicecidrs": {}},
		IgnoresNumberFormats:    true,
		AcceptsTrailingData:     true,
		FailedUpdateWipesOwners: true,
	}},
	{Minor: 36, patch: 8, Schemas: archived("1.36"), Quirks: Quirks{
		LacksWarnings:           []string{setOfObjectsWarning},
		AcceptsTrailingData:     true,
		FailedUpdateWipesOwners: true,
	}},
	{Minor: 37, patch: 2, Schemas: archived("1.37")},
}

// Release is a version of Kubernetes.
type Release struct {
	Minor, patch uint
	Schemas      func() *mergeschema.Catalog
	Quirks       Quirks
	// gates are the feature gates that differ from the defaults.
	gates map[string]bool
}

// Find returns the release of a version such as 1.35 or v1.35.2, or the default for "".
func Find(name string) (*Release, error) {
	name = cmp.Or(name, Default)
	if parsed, err := utilversion.ParseGeneric(name); err == nil && parsed.Major() == 1 {
		for _, r := range All {
			if r.Minor == parsed.Minor() {
				return r, nil
			}
		}
	}
	return nil, fmt.Errorf("the Kubernetes version %q is not simulated: want %v to %v", name, All[0], All[len(All)-1])
}

func (r *Release) String() string { return fmt.Sprint("1.", r.Minor) }

// Info returns what /version says.
func (r *Release) Info() version.Info {
	return version.Info{
		Major: "1", Minor: fmt.Sprint(r.Minor), GitVersion: fmt.Sprintf("v%v.%d+ssa-sim", r, r.patch),
		GoVersion: goruntime.Version(), Compiler: goruntime.Compiler, Platform: goruntime.GOOS + "/" + goruntime.GOARCH,
	}
}

// Compatibility is the version before, with which a server keeps new CEL expressions and formats compatible.
func (r *Release) Compatibility() *utilversion.Version { return utilversion.MajorMinor(1, r.Minor-1) }
