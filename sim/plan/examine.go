package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/journal"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/typed"
)

// An examiner finds out more about an answer than [Explain] can, by experiments on forks of a simulator.
type examiner struct {
	// backend has the cluster as the request left it.
	backend deploy.Simulated
	// tool names what sent the request, if it was not ssa-sim.
	tool string
	// isHelm is set for Helm under any manager's name.
	isHelm bool
	// isController is set for Flux and Argo CD, which are no commands, so that nothing can read their markers.
	isController bool
	// applied says that a request which succeeded has really been carried out, so that fixes start from its result.
	applied bool
	// hasOtherObjects is set if the run has more than the one that is examined.
	hasOtherObjects bool
	shell           Shell
	// previous, if set, returns the manifests of the last deploy.
	previous func() []api.Object
}

func (e examiner) readsMarkers() bool { return e.backend.Markers == MarkersByProtocol }

// examineRecord returns the change for the net effect of a run on one object.
func (e examiner) examineRecord(ctx context.Context, r journal.Record) Change {
	e.backend = r.Then
	e.isHelm = e.isHelm || managers.IsHelm(r.Request.Manager)
	if r.Request.Verb == sim.Delete || r.Skipped && r.Err != nil {
		result := sim.Result{Outcome: r.Result.Outcome, Warnings: r.Result.Warnings, Notes: r.Result.Notes}
		change := Answer(r.Request, result, r.Err)
		change.Target = r.Ref
		change.Fixes = e.helmFixes(change)
		return change
	}
	result := r.Result
	result.Previous = cmp.Or(api.Wrap(r.Adopted), result.Previous)
	change := e.examine(readthrough.Trial(ctx), r.Request, result, r.Err)
	change.Target = r.Ref
	change.Previous = r.Result.Previous // The diff starts from the object before the adoption.
	return change
}

// examine returns the change that a request and its answer stand for. If the request has failed or has left fields
// behind, that has the causes and the fixes too.
func (e examiner) examine(ctx context.Context, request sim.Request, result sim.Result, err error) Change {
	change := e.explain(request, result, err)
	if err != nil {
		change.Attempted = e.attempted(ctx, request, change, result.Refused)
	} else {
		change.Drift = drift(api.Unwrap(change.Object), request.Manager)
	}
	e.noteUnreadMarkers(request, &change)
	e.noteOlderCRD(&change)
	switch {
	case request.Subresource != "":
	case change.Attempted != nil || change.LeftBehind != nil:
		e.diagnose(ctx, request, &change)
	default:
		change.Fixes = e.helmFixes(change)
	}
	return change
}

// noteUnreadMarkers leaves out a CRD, whose schema may have a place for markers under their names.
func (e examiner) noteUnreadMarkers(request sim.Request, change *Change) {
	areRead := request.Verb == sim.Apply && e.backend.ReadSyntax().Mode != escape.Off
	if areRead || request.Verb == sim.Delete || change.Target.IsCRD() {
		return
	}
	hasMarkers := func(object *unstructured.Unstructured) bool {
		return protocol.HasMarkers(api.Unwrap(object), escape.Syntax{Prefix: e.backend.Syntax.Prefix})
	}
	if !hasMarkers(request.Object) && (request.Verb != sim.Patch || !hasMarkers(change.Object)) {
		return
	}
	tool := cmp.Or(e.tool, "the apply")
	advice := tool + " does not read markers, and sends them as they are: " +
		"run it under ssa-sim exec, and plan with --markers both"
	if request.Verb != sim.Apply {
		advice = "only a server-side apply reads markers, and this write is client-side: " +
			"have " + tool + " apply server-side under ssa-sim exec, and plan with --markers both"
	}
	change.UnreadMarkers = true
	change.Warnings = append(slices.Clip(change.Warnings), advice)
}

// unknownToSchema matches what a server, or a client that has asked it, says of a field or a kind that it lacks.
var unknownToSchema = regexp.MustCompile(`field not declared in schema|unknown field "|no matches for kind "`)

// olderCRD explains that.
func olderCRD(isHelm bool) string {
	const cause = "The cluster's CRD is missing, or older than the manifest"
	if isHelm {
		return cause + ". Helm does not upgrade a chart's crds/ folder: apply that with kubectl first."
	}
	return cause + ", unless the name is misspelt."
}

func (e examiner) noteOlderCRD(change *Change) {
	said := fmt.Sprint(change.Err, change.Warnings)
	isUnknown := unknownToSchema.MatchString(said) || errors.Is(change.Err, typed.ErrUnknownKind)
	if isUnknown && kinds.IsCustom(change.Target.GVK()) {
		change.Notes = append(change.Notes, olderCRD(e.isHelm))
	}
}

// previousOf returns nil if the last deploy's manifest is not known.
func (e examiner) previousOf(live api.Object) (manifest api.Object) {
	lastApplied := jsonvalue.TextAt(live, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	if e.previous == nil || !e.isHelm {
		_ = kjson.Unmarshal([]byte(lastApplied), &manifest) // Most objects have none.
		return manifest
	}
	for _, manifest := range e.previous() {
		if api.RefTo(manifest).Key() == api.RefTo(live).Key() {
			return manifest
		}
	}
	return nil
}

func (e examiner) diagnose(ctx context.Context, request sim.Request, change *Change) {
	c := remedy.Case{
		Backend: e.backend.Fork(),
		Type:    (*mergeschema.Type)(change.schema),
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
	if change.Err == nil && e.applied {
		c.Live = c.Wanted
	}
	if c.Live == nil {
		return
	}
	_, _ = c.Backend.Simulator.Load(api.Wrap(c.Live)) // It came from a server.
	c.Live, _ = c.Backend.Get(ctx, api.RefTo(c.Live))
	c.Previous = e.previousOf(c.Live)
	diagnosis := remedy.Diagnose(ctx, c)
	change.subject = &remedy.Subject{Ref: api.RefTo(c.Live), Case: &c, Fixes: diagnosis.Fixes}
	e.addDiagnosis(change, diagnosis)
}

func (e examiner) addDiagnosis(change *Change, d remedy.Diagnosis) {
	for _, cause := range d.Causes {
		change.Causes = append(change.Causes, causeOf(cause))
	}
	var targets []fieldpath.Path
	isMarker := func(fix remedy.Fix) bool { return fix.Kind == remedy.Marker }
	if i := slices.IndexFunc(d.Fixes, isMarker); i >= 0 {
		targets = d.Fixes[i].Paths
	}
	if e.isController && !e.readsMarkers() {
		change.subject.Fixes = slices.DeleteFunc(d.Fixes, isMarker)
	}
	change.Fixes = e.fixesOf(change.subject, *change)
	change.Notes = append(change.Notes, d.Notes...)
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
func (e examiner) markerAbove(change Change, field string, targets []fieldpath.Path) map[string]any {
	path, _ := pathtext.Resolve(api.Unwrap(change.Object), field)
	i := slices.IndexFunc(targets, func(target fieldpath.Path) bool { return fieldset.Overlap(target, path) })
	if i < 0 {
		return nil
	}
	return markerFor(e.editor(change.schema), change.config, targets[i])
}

// editor writes markers as ssa-sim exec would read them.
func (e examiner) editor(t *typed.Type) marker.Editor {
	return marker.Editor{Syntax: e.backend.UnderExec().Syntax, Type: t}
}

// explain advises markers even if the tool reads none, since it can be run under exec.
func (e examiner) explain(request sim.Request, result sim.Result, err error) Change {
	kind := cmp.Or(request.Object, &unstructured.Unstructured{}).GroupVersionKind()
	t, _ := e.backend.Simulator.Type(kind) // The request has reported an unknown kind.
	change := explain(request, result, err, marker.Editor{Syntax: e.backend.ReadSyntax(), Type: t})
	if e.readsMarkers() || len(change.Conflicts)+len(change.LeftBehind) == 0 {
		return change
	}
	advised := explain(request, result, err, e.editor(t))
	change.Conflicts = advised.Conflicts
	change.LeftBehind = advised.LeftBehind
	change.Notes = append(change.Notes, e.tool+" does not read markers. A command that runs under ssa-sim exec does.")
	return change
}

// attempted returns what a failed request would have made of the object, or nil if that cannot be told. refused is
// what the simulator made of it.
func (e examiner) attempted(
	ctx context.Context, request sim.Request, failure Change, refused *unstructured.Unstructured,
) *unstructured.Unstructured {
	if request.Object == nil || request.Verb == sim.Create && failure.Previous != nil {
		return nil
	}
	if failure.Outcome == sim.Conflict {
		request.Force = true
		request.DryRun = true
		if forced, err := e.backend.Write(ctx, request); err == nil {
			return forced.Object
		}
	}
	switch request.Verb {
	case sim.Create, sim.Update:
		refused = request.Object
	case sim.Apply: // The protocol may have stopped at an earlier write.
		options := merge.Options{Manager: request.Manager, Force: true, Syntax: e.backend.ReadSyntax()}
		refused, _ = merge.Apply(failure.schema, failure.Previous, request.Object, options)
	default:
	}
	if refused == nil {
		return nil
	}
	if defaulted, err := e.backend.Simulator.Default(refused); err == nil { // Otherwise the defaults would seem to go.
		return defaulted
	}
	return refused
}
