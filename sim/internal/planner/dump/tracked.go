package dump

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
)

// A Tracked is an object that a GitOps controller has marked as its own. Dumps store it.
type Tracked struct {
	Ref api.Ref `json:"object"`
	// Kustomization is the NAMESPACE/NAME in Flux's labels, and Application the name in Argo CD's annotation.
	Kustomization string `json:"kustomization,omitempty"`
	Application   string `json:"application,omitempty"`
}

// The metadata of Flux and of Argo CD.
const (
	FluxPrefix   = "kustomize.toolkit.fluxcd.io/"
	ArgoPrefix   = "argocd.argoproj.io/"
	ArgoTracking = ArgoPrefix + "tracking-id"
)

// TrackingOf leaves out the marks that a controller has copied from another object.
func TrackingOf(object api.Object) Tracked {
	tracked := Tracked{Ref: api.RefTo(object)}
	label := func(name string) string { return jsonvalue.TextAt(object, "metadata", "labels", FluxPrefix+name) }
	isCopy := metav1.GetControllerOfNoCopy(api.Wrap(object)) != nil ||
		tracked.Ref.Kind == "Endpoints" && !isByFlux(object)
	if label("name") != "" && !isCopy {
		tracked.Kustomization = label("namespace") + "/" + label("name")
	}
	application, named, _ := strings.Cut(jsonvalue.TextAt(object, "metadata", "annotations", ArgoTracking), ":")
	isOwnKind := strings.HasPrefix(named, tracked.Ref.GVK().Group+"/"+tracked.Ref.Kind+":")
	if isOwnKind && strings.HasSuffix(named, tracked.Ref.Namespace+"/"+tracked.Ref.Name) {
		tracked.Application = application
	}
	return tracked
}

func isByFlux(object api.Object) bool {
	return slices.ContainsFunc(jsonvalue.ListAt(fieldset.ManagedFields(object)), func(entry any) bool {
		return jsonvalue.At(entry, "manager") == managers.Flux
	})
}

func (t Tracked) isMarked() bool { return t.Kustomization != "" || t.Application != "" }

// Tracked returns the marked objects of a namespace. The Survey names the kinds that could not be listed.
func (r *Reader) Tracked(ctx context.Context, namespace string, except func(api.Ref) bool) ([]Tracked, error) {
	all := []Tracked{}
	for _, object := range r.scan(ctx, namespace).found {
		if object.tracked.isMarked() {
			all = append(all, object.tracked)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.survey.Tracked[namespace] = all
	return without(all, except), nil
}

func without(all []Tracked, except func(api.Ref) bool) []Tracked {
	return slices.DeleteFunc(slices.Clone(all), func(t Tracked) bool { return except(t.Ref) })
}

// Tracked is the same for a dump. It fails unless they were looked for, or the dump is from kubectl.
func (d *Dump) Tracked(_ context.Context, namespace string, except func(api.Ref) bool) (found []Tracked, _ error) {
	if d.Survey != nil && !d.HasAllOf(namespace) {
		if all, wasRead := d.Survey.Tracked[namespace]; wasRead {
			return without(all, except), nil
		}
		return nil, api.Unread{What: api.NamespaceRef(namespace)}
	}
	for _, e := range d.Entries {
		if e.Ref.Namespace != namespace || except(e.Ref) {
			continue
		}
		if tracked := TrackingOf(e.Object()); tracked.isMarked() {
			found = append(found, tracked)
		}
	}
	return found, nil
}
