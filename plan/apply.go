package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/internal/unchecked"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// An attempt is the plan of one object.
type attempt struct {
	run      *run
	backend  *backend
	manifest *deploy.Manifest
	// live is the object that the step meets, or nil.
	live api.Object
	// assumed has the paths at which a redacted Secret is taken to have the manifest's values.
	assumed fieldset.Set
	// hasStandIns is set if a redacted dump has replaced values of the live object.
	hasStandIns bool
	warnings    []string
}

// plan runs a tool's step for one manifest, and explains what came of it.
func (r *run) plan(ctx context.Context, b *backend, m *deploy.Manifest, step deploy.Step) (planned, error) {
	if err := ctx.Err(); err != nil {
		return planned{}, err
	}
	a := &attempt{run: r, backend: b, manifest: m}
	if err := r.checkRead(m); err != nil {
		return a.unknown(err), nil
	}
	if err := a.meetLive(ctx); err != nil {
		if r.needsConversion(m.Ref) {
			return a.unknown(err), nil
		}
		return planned{}, err
	}
	report := step(ctx, b, m)
	change := a.explain(ctx, report)
	if reason := a.whyUnknown(report, change); reason != nil {
		change = change.asUnknown(reason)
	}
	change.Notes = r.takeWebhookNotes(change)
	if !r.options.ShowSecrets {
		change = change.Masked(report.Request.Object, r.secrets)
	}
	change.Warnings = slices.Concat(a.warnings, change.Warnings)
	return planned{change, report.Role}, nil
}

// checkRead passes an ApplySet's parent in a dump whose Survey does not record that it was looked for.
func (r *run) checkRead(m *deploy.Manifest) error {
	if m.LeftAlone != "" || !r.inputs.Has(m) && !r.dump.RecordsEveryRead() {
		return nil
	}
	return r.dump.CheckRead(m.Ref)
}

func (a *attempt) unknown(reason error) planned {
	change := Change{Verb: sim.Apply, Manager: a.run.options.Manager, Target: Target(a.manifest.Ref)}
	return planned{change: change.asUnknown(reason)}
}

// meetLive gives the simulator the dump's object, unless an earlier step has met it.
func (a *attempt) meetLive(ctx context.Context) (err error) {
	ref := a.manifest.Ref
	if warning := a.run.misplaced[a.manifest]; warning != "" {
		a.warnings = append(a.warnings, warning)
	}
	if _, again := a.backend.met[ref.Key()]; again {
		a.live, err = a.backend.Get(ctx, ref)
		return err
	}
	found := a.run.dump.Find(ref)
	if found != nil {
		err = a.load(found)
	}
	a.backend.met[ref.Key()] = a.live
	return err
}

func (a *attempt) load(found *dump.Entry) error {
	a.live = found.Object()
	if !found.Tracked && a.run.inputs.Has(a.manifest) {
		a.warnings = append(a.warnings, "the live object has no managedFields, so all its fields count as owned by "+
			"before-first-apply; was it dumped without --show-managed-fields?")
	}
	a.hasStandIns = a.run.inputs.Has(a.manifest) && a.run.dump.HasStandIns(a.live)
	if a.hasStandIns && !a.isRedacted() {
		a.warnings = append(a.warnings, "its copies of secret values are redacted in the dump, so they seem to change")
		a.run.NotChecked("the redacted copies of secret values in", found.Ref.String())
	}
	if a.isRedacted() {
		a.live, a.assumed = secret.AssumeValues(a.live, a.manifest.Decode())
		a.warnings = append(a.warnings,
			"its values are redacted in the dump and cannot be compared, so they are taken to be the manifest's")
		a.run.NotChecked("the values of redacted Secrets", found.Ref.Name)
	}
	newer, err := load(a.backend.Simulator, found.Document.Place, a.live)
	a.warnings = append(a.warnings, newer...)
	mayBeUnknown := !a.run.kinds.Has(found.Ref.GroupKind()) || !a.run.inputs.Has(a.manifest)
	if mayBeUnknown && errors.Is(err, typed.ErrUnknownKind) {
		return nil // The request says so too.
	}
	return err
}

func (a *attempt) isRedacted() bool {
	return a.hasStandIns && secret.Is(a.live)
}

// changeWithoutObjects is for a deletion, and for an object that the tool does not get as far as.
func (r *run) changeWithoutObjects(report deploy.Report) Change {
	result := report.Result.Result
	result.Object = nil
	result.Previous = nil
	result.Response = nil
	request := report.Request
	change := Change{
		Verb:    request.Verb,
		Manager: request.Manager,
		Target:  Target(report.Ref),
		Result:  result,
		Err:     report.Err,
	}
	if r.options.HelmRelease != "" {
		change.Fixes = change.helmFixes(r.options.Shell)
	}
	return change
}

func (a *attempt) explain(ctx context.Context, report deploy.Report) Change {
	switch {
	case report.Request.Verb == sim.Delete || report.Skipped && report.Err != nil:
		return a.run.changeWithoutObjects(report)
	case report.Role == deploy.NarrowedParent:
		report.Result.Result = a.sinceTheStart(report.Result.Result)
	}
	report.Result.Previous = cmp.Or(report.Result.Previous, a.previousOfFailure(report))
	change := a.examiner().Examine(ctx, report.Request, report.Result.Result, report.Err)
	change.Target = Target(report.Ref)
	if !report.Skipped && report.Role == deploy.Member {
		a.warnOfOtherTools(ctx, report)
		a.askServer(report, &change)
	}
	if report.WroteBeside && change.Previous != nil { // The diff starts from the object before the adoption.
		change.Previous = api.Wrap(jsonvalue.With(change.Previous.Object, a.live["metadata"], "metadata"))
	}
	return change
}

func (a *attempt) previousOfFailure(report deploy.Report) *unstructured.Unstructured {
	if report.Err == nil {
		return nil
	}
	return api.Wrap(a.live)
}

func (a *attempt) examiner() Examiner {
	return Examiner{
		Simulator:    a.backend.Simulator,
		Syntax:       a.backend.Syntax,
		Tool:         a.run.deploy.Tool.Name(),
		WithoutExec:  !a.backend.UsesProtocol,
		WithoutFixes: a.run.options.WithoutFixes,
		Shell:        a.run.options.Shell,
	}
}

// sinceTheStart makes the result of an object's second write that of both.
func (a *attempt) sinceTheStart(result sim.Result) sim.Result {
	first := a.backend.met[a.manifest.Ref.Key()]
	result.Previous = api.Wrap(first)
	switch {
	case result.Outcome.Failed():
	case first == nil:
		result.Outcome = sim.Created
	case isAsLoaded(first, result.Object):
		result.Outcome = sim.Unchanged
	default:
		result.Outcome = sim.Configured
	}
	return result
}

// isAsLoaded ignores what the simulator gives an object of a dump that lacks it.
func isAsLoaded(live api.Object, stored *unstructured.Unstructured) bool {
	content := func(object api.Object) api.Object { return api.Content(object, "uid", "creationTimestamp") }
	return jsonvalue.Equal(content(live), content(stored.Object)) && fieldset.SameOwnership(live, stored.Object)
}

// warnOfOtherTools says where the result depends on whether ssa-sim or the tool itself sends the apply.
func (a *attempt) warnOfOtherTools(ctx context.Context, report deploy.Report) {
	tool := a.run.deploy.Tool.Name()
	if tool == "" && report.Err == nil {
		a.warnOfKubectl(ctx, report)
	}
	if a.backend.UsesProtocol {
		return
	}
	if report.Request.Verb == sim.Apply && deploy.WasInterrupted(report.Request, a.live) {
		a.warnings = append(a.warnings, "an apply with markers by this manager was cut short, and "+tool+
			" deletes the fields that it had taken: run it under ssa-sim exec, which gives them back first")
	}
}

// warnOfKubectl is for a plan that names no tool, whose user may well go on to run kubectl.
func (a *attempt) warnOfKubectl(ctx context.Context, report deploy.Report) {
	migrated, from := deploy.MigratedByKubectl(report.Result.Object.Object, report.Request.Manager)
	if from == nil {
		return
	}
	fork := a.backend.Simulator.Fork()
	if _, err := fork.Load(api.Wrap(migrated)); err != nil {
		return
	}
	result, err := fork.DoContext(ctx, report.Request)
	var paths []string
	for _, field := range Explain(report.Request, result, err, marker.Editor{Syntax: a.backend.Syntax}).Pruned {
		isKubectlsOwn := strings.HasSuffix(field.Path, corev1.LastAppliedConfigAnnotation)
		if !isKubectlsOwn && field.Path != ".metadata.annotations" {
			paths = append(paths, field.Path)
		}
	}
	if paths != nil {
		a.warnings = append(a.warnings, fmt.Sprintf(
			"kubectl apply --server-side would also adopt the fields of %s, and delete %s: plan with --tool kubectl",
			strings.Join(from, " and "), unchecked.Few(paths)))
	}
}
