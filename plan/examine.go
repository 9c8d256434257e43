package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/internal/remedy"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// An Examiner finds out more about an answer than [Explain] can, by experiments on forks of a simulator.
type Examiner struct {
	// Simulator has the cluster as the request left it, and Syntax is that of its options.
	Simulator *sim.Simulator
	Syntax    escape.Syntax
	// Tool names what sent the request, if it was not ssa-sim.
	Tool string
	// WithoutExec says that the tool runs as it is, and so reads no markers.
	WithoutExec bool
	// Applied says that a request which succeeded has really been carried out, so that fixes start from its result.
	Applied bool
	// WithoutFixes leaves out the search for causes and fixes.
	WithoutFixes bool
	Shell        Shell
}

// Examine returns the change that a request and its answer stand for. If the request has failed or has left fields
// behind, that has the causes and the fixes too.
func (e Examiner) Examine(ctx context.Context, request sim.Request, result sim.Result, err error) Change {
	change := e.explain(request, result, err)
	if err != nil {
		change.Attempted = e.attempted(ctx, request, change)
	} else {
		change.Drift = drift(api.Unwrap(change.Object), request.Manager)
	}
	e.noteUnreadMarkers(request, &change)
	switch {
	case e.WithoutFixes || request.Subresource != "":
	case change.Attempted != nil || change.LeftBehind != nil:
		e.diagnose(ctx, request, &change)
	case strings.HasPrefix(request.Manager, "helm"):
		change.Fixes = change.helmFixes(e.Shell)
	}
	return change
}

// noteUnreadMarkers leaves out a CRD, whose schema may have a place for markers under their names.
func (e Examiner) noteUnreadMarkers(request sim.Request, change *Change) {
	areRead := request.Verb == sim.Apply && e.Syntax.Mode != escape.Off
	if areRead || request.Verb == sim.Delete || api.Ref(change.Target).IsCRD() {
		return
	}
	hasMarkers := func(object *unstructured.Unstructured) bool {
		return protocol.HasMarkers(api.Unwrap(object), escape.Syntax{Prefix: e.Syntax.Prefix})
	}
	if !hasMarkers(request.Object) && (request.Verb != sim.Patch || !hasMarkers(change.Object)) {
		return
	}
	tool := cmp.Or(e.Tool, "the apply")
	advice := tool + " does not read markers, and sends them as they are: " +
		"run it under ssa-sim exec, and plan with --markers both"
	if request.Verb != sim.Apply {
		advice = "only a server-side apply reads markers, and this write is client-side: " +
			"have " + tool + " apply server-side under ssa-sim exec, and plan with --markers both"
	}
	change.UnreadMarkers = true
	change.Warnings = append(slices.Clip(change.Warnings), advice)
}

func (e Examiner) diagnose(ctx context.Context, request sim.Request, change *Change) {
	c := remedy.Case{
		Backend: deploy.Simulated{Simulator: e.Simulator, Syntax: e.Syntax, UsesProtocol: !e.WithoutExec}.Fork(),
		Type:    (*mergeschema.Type)(change.Type),
		Request: request,
		Live:    api.Unwrap(change.Previous),
		Wanted:  api.Unwrap(cmp.Or(change.Attempted, change.Object)),
		Err:     change.Err,
	}
	for _, field := range change.LeftBehind {
		if path, found := pathtext.Resolve(c.Wanted, field.Path); found {
			c.LeftBehind = append(c.LeftBehind, path)
		}
	}
	if change.Err == nil && e.Applied {
		c.Live = c.Wanted
	}
	if c.Live == nil {
		return
	}
	_, _ = c.Backend.Simulator.Load(api.Wrap(c.Live)) // It came from a server.
	c.Live, _ = c.Backend.Get(ctx, api.RefTo(c.Live))
	e.addDiagnosis(change, remedy.Diagnose(ctx, c))
}

func (e Examiner) addDiagnosis(change *Change, d remedy.Diagnosis) {
	for _, cause := range d.Causes {
		change.Causes = append(change.Causes, causeOf(cause))
	}
	// Flux and Argo CD are no commands, so nothing can read their markers.
	canMark := !e.WithoutExec || e.Tool != "flux" && e.Tool != "argocd"
	var targets []fieldpath.Path
	for _, fix := range d.Fixes {
		if fix.Kind == remedy.Marker {
			targets = fix.Paths
		}
		if fix.Kind != remedy.Marker || canMark {
			change.Fixes = append(change.Fixes, e.fixOf(fix, *change, d.Causes))
		}
	}
	for i := range change.LeftBehind {
		change.LeftBehind[i].Marker = e.markerAbove(*change, change.LeftBehind[i].Path, targets)
	}
	staysClientSide := change.Verb != sim.Apply &&
		slices.ContainsFunc(d.Causes, func(c remedy.Cause) bool { return c.Reason == remedy.Stays })
	if staysClientSide {
		change.Notes = append(change.Notes, "A marker could remove that field, but this write is client-side. "+
			"A marker needs server-side apply (Helm 4 with --server-side=true, or kubectl --server-side) "+
			"under ssa-sim exec.")
	}
	if d.GaveUp {
		change.Notes = append(change.Notes, "The search for the cause gave up: the object has too many fields to try.")
	}
}

// markerAbove returns the marker for the target that a field lies in, or nil if no marker has worked.
func (e Examiner) markerAbove(change Change, field string, targets []fieldpath.Path) map[string]any {
	path, _ := pathtext.Resolve(api.Unwrap(change.Object), field)
	i := slices.IndexFunc(targets, func(target fieldpath.Path) bool { return fieldset.Overlap(target, path) })
	if i < 0 {
		return nil
	}
	return markerFor(e.editor(change.Type), targets[i])
}

// editor writes markers as ssa-sim exec would read them.
func (e Examiner) editor(t *typed.Type) marker.Editor {
	return marker.Editor{Syntax: deploy.Simulated{Syntax: e.Syntax}.UnderExec().Syntax, Type: t}
}

// explain advises markers even if the tool reads none, since it can be run under exec.
func (e Examiner) explain(request sim.Request, result sim.Result, err error) Change {
	kind := cmp.Or(request.Object, &unstructured.Unstructured{}).GroupVersionKind()
	t, _ := e.Simulator.Type(kind) // The request has reported an unknown kind.
	change := Explain(request, result, err, marker.Editor{Syntax: e.Syntax, Type: t})
	if !e.WithoutExec || len(change.Conflicts)+len(change.LeftBehind) == 0 {
		return change
	}
	advised := Explain(request, result, err, e.editor(t))
	change.Conflicts = advised.Conflicts
	change.LeftBehind = advised.LeftBehind
	change.Notes = append(change.Notes, e.Tool+" does not read markers. A command that runs under ssa-sim exec does.")
	return change
}

// attempted returns what a failed request would have made of the object, or nil if that cannot be told.
func (e Examiner) attempted(ctx context.Context, request sim.Request, failure Change) *unstructured.Unstructured {
	if request.Object == nil || request.Verb == sim.Delete || request.Verb == sim.Create && failure.Previous != nil {
		return nil
	}
	if failure.Outcome == sim.Conflict {
		request.Force = true
		request.DryRun = true
		if forced, err := e.Simulator.DoContext(ctx, request); err == nil {
			return forced.Object
		}
	}
	merged, err := e.merged(request, failure)
	if err != nil {
		return nil
	}
	if defaulted, err := e.Simulator.Default(merged); err == nil { // Otherwise the defaults would seem to go.
		return defaulted
	}
	return merged
}

// merged returns the object of a request before defaults, admission and validation.
func (e Examiner) merged(request sim.Request, failure Change) (*unstructured.Unstructured, error) {
	if request.Verb == sim.Create || request.Verb == sim.Update {
		return request.Object, nil
	}
	if request.Verb == sim.Patch && request.Body != nil {
		return patched(failure.Previous, request)
	}
	options := merge.Options{Manager: request.Manager, Force: true, Syntax: e.Syntax}
	return merge.Apply(failure.Type, failure.Previous, request.Object, options)
}

func patched(live *unstructured.Unstructured, request sim.Request) (*unstructured.Unstructured, error) {
	text, err := json.Marshal(api.Unwrap(live))
	if err != nil {
		return nil, err
	}
	switch request.PatchType {
	case types.StrategicMergePatchType:
		var goType runtime.Object
		if goType, err = clientscheme.Scheme.New(request.Object.GroupVersionKind()); err == nil {
			text, err = strategicpatch.StrategicMergePatch(text, request.Body, goType)
		}
	case types.JSONPatchType:
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(request.Body); err == nil {
			text, err = operations.Apply(text)
		}
	default:
		text, err = jsonpatch.MergePatch(text, request.Body)
	}
	if err != nil {
		return nil, err
	}
	result := &unstructured.Unstructured{}
	return result, result.UnmarshalJSON(text)
}
