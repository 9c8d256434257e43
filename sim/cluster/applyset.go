package cluster

import (
	"fmt"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/applyset"
)

// ErrUnknownResource is wrapped by the error for an ApplySet parent whose resource no schema describes.
var ErrUnknownResource = applyset.ErrUnknownResource

// ApplySetParent returns the manifest of an empty ApplySet's parent, which is named as [RESOURCE/]NAME. The schemas
// describe a custom resource. The warning, which may be empty, says why kubectl would not accept that resource.
func ApplySetParent(name, namespace string, schemas [][]byte) (parent map[string]any, warning string, err error) {
	simulator, err := sim.New(sim.Options{Schemas: schemas})
	if err != nil {
		return nil, "", err
	}
	found, err := applyset.Find(name, namespace, simulator.Resources())
	if err != nil {
		return nil, "", err
	}
	if faults := apivalidation.NameIsDNSSubdomain(found.Ref().Name, false); faults != nil {
		return nil, "", fmt.Errorf("the name %q is invalid: %s", found.Ref().Name, strings.Join(faults, "; "))
	}
	for _, schema := range schemas {
		crd, _ := (manifest.Document{JSON: schema}).Object()
		if api.Metadata(crd, "name") == found.CRD && found.CheckType(crd) != nil {
			warning = found.CheckType(crd).Error()
		}
	}
	return found.Manifest(applyset.Contents{}, nil), warning, nil
}
