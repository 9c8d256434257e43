package plan

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/remedy"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A Finding is one of package owners, whose fixes have been tried.
type Finding struct {
	Problem owners.Problem `json:"problem"`
	Target  Target         `json:"target"`
	Manager string         `json:"manager"`
	Fields  []string       `json:"fields,omitempty"`
	// Commands fix the problem. Those that did not work are left out.
	Commands []string `json:"mend"`
	// Applier is the manager that is taken to apply the object, or "".
	Applier string `json:"applier,omitempty"`
	// Tried is false if there was no fix to try, or if the object's kind could not be simulated.
	Tried bool `json:"tried"`
	// Effects are what the next apply would change, once the fixes are made.
	Effects []string `json:"effects,omitempty"`
}

// AuditOptions say what [Audit] looks at, and who is told.
type AuditOptions struct {
	// Objects are those of a real cluster. Those of a dump are chosen by Namespace and Selector, if they are set.
	Objects   iter.Seq2[*unstructured.Unstructured, error]
	Namespace string
	Selector  string
	Shell     Shell

	// Found is given the findings one at a time, in the order of their objects.
	Found func(Finding)
	// MostTried, unless it is 0, is how many findings of each problem come with their fixes. Trying a fix takes far
	// longer than finding the problem.
	MostTried int
	// Warn is told of what could not be checked.
	Warn func(string)
}

// Audit runs owners.Audit over a cluster, and tries each fix in a simulator, on all cores. The error joins those of
// all that could not be read.
func Audit(ctx context.Context, cluster *Cluster, options AuditOptions) error {
	selector, err := labels.Parse(options.Selector)
	if err != nil {
		return err
	}
	s, err := simulate(cluster, setting{})
	if err != nil {
		return err
	}
	a := &auditor{
		simulated: s,
		options:   options,
		warned:    sets.New[schema.GroupVersionKind](),
		counts:    map[owners.Problem]int{},
	}
	defer a.tryPending(ctx)
	if live := readthrough.DumpOf(cluster); live != nil {
		return a.auditDump(ctx, live, selector)
	}
	var faults []error
	for object, err := range options.Objects {
		if err == nil {
			err = a.audit(ctx, object)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("not checked: %w", err))
		}
	}
	return errors.Join(faults...)
}

type auditor struct {
	simulated
	options AuditOptions
	warned  sets.Set[schema.GroupVersionKind]
	counts  map[owners.Problem]int
	pending []untried
}

// An untried finding waits for others, with which it is tried concurrently.
type untried struct {
	object  api.Object
	finding owners.Finding
}

func (a *auditor) auditDump(ctx context.Context, live *dump.Dump, selector labels.Selector) error {
	for _, e := range live.Entries {
		inNamespace := a.options.Namespace == "" || a.options.Namespace == e.Ref.Namespace
		if !inNamespace || !selector.Empty() && !selector.Matches(e.Labels()) {
			continue
		}
		if err := a.audit(ctx, api.Wrap(e.Object())); err != nil {
			return fmt.Errorf("%s: %w", e.Document.Place, err)
		}
	}
	return nil
}

func (a *auditor) audit(ctx context.Context, object *unstructured.Unstructured) error {
	findings, err := owners.Audit(object, owners.AuditOptions{Serves: func(apiVersion string) bool {
		return a.serves(schema.FromAPIVersionAndKind(apiVersion, object.GetKind()))
	}})
	for _, finding := range findings {
		a.counts[finding.Problem]++
		if most := a.options.MostTried; most > 0 && a.counts[finding.Problem] > most {
			finding.Fixes = nil
		}
		a.pending = append(a.pending, untried{object.Object, finding})
	}
	if len(a.pending) >= stepsPerCore*runtime.GOMAXPROCS(0) {
		a.tryPending(ctx)
	}
	return err
}

func (a *auditor) tryPending(ctx context.Context) {
	try := func(u untried) (Finding, error) { return a.try(ctx, u.object, u.finding), nil }
	findings, _ := parallel.Map(a.pending, try) // A trial that fails is part of its finding.
	for _, finding := range findings {
		a.options.Found(finding)
	}
	a.pending = nil
}

func (a *auditor) serves(gvk schema.GroupVersionKind) bool {
	has, known := a.source.HasVersion(gvk)
	if !known && !a.warned.Has(gvk) {
		a.warned.Insert(gvk)
		why := "the dump lacks its CRD"
		if a.source.HasDiscovery() {
			why = "the cluster could not say"
		}
		a.options.Warn(fmt.Sprintf("not checked: whether %s still has the version %s, since %s", gvk.Kind, gvk.Version,
			why))
	}
	return has || !known
}

func (a *auditor) try(ctx context.Context, object api.Object, found owners.Finding) Finding {
	f := Finding{
		Problem:  found.Problem,
		Target:   api.RefTo(object),
		Manager:  found.Manager,
		Fields:   found.Fields,
		Commands: []string{},
		Applier:  found.Applier,
	}
	if found.Fixes == nil {
		return f
	}
	var err error
	f.Effects, err = remedy.TryReassignments(ctx, a.backend.Simulator, object, found.Applier, found.Fixes)
	f.Tried = err == nil
	cannotTry := errors.Is(err, typed.ErrUnknownKind) || readthrough.ReasonOf(err) != nil
	if !f.Tried && !cannotTry {
		return f
	}
	for _, fix := range found.Fixes {
		f.Commands = append(f.Commands, a.options.Shell.line(remedy.Reassignment{Target: f.Target, Of: fix}.Words()...))
	}
	return f
}
