package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/applyset"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/internal/served"
	"github.com/ssa-sim/ssa-sim/internal/unchecked"
	"github.com/ssa-sim/ssa-sim/sim"
)

// ErrNoOwners is wrapped by the error for live objects of which none has managedFields.
var ErrNoOwners = api.ErrNoOwners

// A run is one call of Run. It is the deploy.Cluster and the deploy.Driver of its tool.
type run struct {
	options Options
	dump    *dump.Dump
	deploy  *deploy.Run
	// inputs are the manifests that the caller gave.
	inputs sets.Set[*deploy.Manifest]

	// shared has the CRDs and what admission reads. Each object is planned on a fork of it, unless it affects others.
	shared *backend
	// crds returns the backend for the CRDs themselves, which shared has early, to describe the other manifests.
	crds func() (*backend, error)
	// servedBefore are the cluster's own kinds, and kinds those with the manifests' CRDs.
	servedBefore, kinds served.Kinds
	// parameters has the kinds that policies read.
	parameters sets.Set[schema.GroupKind]
	// secrets has the values that no change may show.
	secrets *secret.Known
	// inTurn has the objects that are planned one after the other, and limited the namespaces with a quota.
	inTurn  sets.Set[api.Key]
	limited sets.Set[string]
	// misplaced has a warning for each input that the dump suggests is planned against the wrong objects.
	misplaced map[*deploy.Manifest]string

	unchecked unchecked.List
	output    output
}

// Run is [RunContext] without a deadline.
func Run(manifests, live []Document, options Options, report func(Change) error) error {
	return RunContext(context.Background(), manifests, live, options, report)
}

// RunContext plans an apply of manifests to the objects in live, on all cores, and
// hands report a Change for each, in order. Conflicts and refusals are Changes.
// The error is for input that cannot be planned. If it wraps [typed.ErrUnknownKind]
// or [ErrUnknown], the other objects have been reported.
func RunContext(ctx context.Context, manifests, live []Document, options Options, report func(Change) error) error {
	if ctx == nil || report == nil {
		return errors.New("the context, or the function that takes the changes, is nil")
	}
	r, err := newRun(ctx, manifests, live, options)
	if err != nil {
		return err
	}
	r.output.emit = report
	if err := r.finish(r.deploy.Deploy(ctx)); err != nil {
		return err
	}
	if options.NotChecked != nil {
		r.noteWhatTheDumpLacks()
		for _, what := range r.unchecked.Lines() {
			options.NotChecked(what)
		}
	}
	if survey := r.dump.Survey; survey != nil && survey.Failures() != nil {
		return fmt.Errorf("%w: %w", ErrUnknown, errors.Join(survey.Failures()...))
	}
	return r.output.unjudged
}

// finish turns the ways in which an ApplySet ends early into changes.
func (r *run) finish(err error) error {
	var unusable *deploy.ParentError
	switch {
	case errors.As(err, &unusable):
		return r.output.add(Change{
			Verb:    sim.Apply,
			Manager: applyset.Manager,
			Target:  Target(unusable.Parent),
			Result:  sim.Result{Outcome: sim.Rejected},
			Err:     apierrors.NewBadRequest("kubectl would refuse this ApplySet parent:\n" + unusable.Faults.Error()),
		})
	case errors.Is(err, deploy.ErrParentFailed):
		return r.output.close("No member is applied, because the parent fails.")
	case errors.Is(err, deploy.ErrMemberFailed):
		return r.output.close("Nothing is pruned, because a member failed.")
	case err != nil:
		return err
	}
	return r.output.close()
}

// batchSize bounds how many decoded objects are in memory at once.
const batchSize = 256

// ForEach plans the objects on all cores, but for those that affect others.
func (r *run) ForEach(ctx context.Context, manifests []*deploy.Manifest, step deploy.Step) (failed bool, err error) {
	for batch := range slices.Chunk(manifests, batchSize) {
		planned, err := r.planBatch(ctx, batch, step)
		if err != nil {
			return failed, err
		}
		for i, p := range planned {
			failed = failed || p.change.Err != nil
			if err := r.output.addPlanned(p, batch[i].Place); err != nil {
				return failed, err
			}
		}
	}
	return failed, nil
}

func (r *run) planBatch(ctx context.Context, batch []*deploy.Manifest, step deploy.Step) ([]planned, error) {
	jobs := make([]func() (planned, error), len(batch))
	for i, m := range batch {
		b, err := r.backendFor(m)
		if err != nil {
			return nil, err
		}
		if !r.affectsOthers(m) {
			fork := b.fork()
			jobs[i] = func() (planned, error) { return r.plan(ctx, fork, m, step) }
			continue
		}
		done, err := r.plan(ctx, b, m, step)
		if err != nil {
			return nil, err
		}
		jobs[i] = func() (planned, error) { return done, nil }
	}
	return parallel.Map(jobs, func(job func() (planned, error)) (planned, error) { return job() })
}

func (r *run) backendFor(m *deploy.Manifest) (*backend, error) {
	if m.Ref.IsCRD() {
		return r.crds()
	}
	return r.shared, nil
}

// affectsOthers reports an object that later steps must meet as this one leaves it.
func (r *run) affectsOthers(m *deploy.Manifest) bool {
	kind := m.Ref.GroupKind()
	admissionReads := dump.AdmissionReads(kind) || r.parameters.Has(kind)
	return admissionReads || !r.inputs.Has(m) || r.inTurn.Has(m.Ref.Key()) || r.limited.Has(m.Ref.Namespace)
}

// Report passes on what became of an object for which the tool makes no request.
func (r *run) Report(report deploy.Report) error { return r.output.add(r.changeWithoutObjects(report)) }

// NotChecked notes a topic that the plan cannot take into account.
func (r *run) NotChecked(topic, example string) { r.unchecked.Add(topic, example) }
