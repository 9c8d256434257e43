package protocol

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A plan is the writes of one attempt.
type plan struct {
	// merged is what a server that read markers would make of the apply, before its defaults.
	merged  object
	targets fieldset.Set
	// foreseen is the server's answer to a dry run of merged, if one was needed.
	foreseen object
	// onlyClaims is set if the values, and who set them, are as they should be.
	onlyClaims bool
	// handOver is the object with the managedFields of the first write, or nil.
	handOver object
	// unprunable is set if pruning cannot remove the targets cleanly. A patch then writes
	// the values, and the apply only settles who owns them.
	unprunable bool
	// body is that of the ordinary apply.
	body object
}

// plan starts from live with what interrupted applies left in it put right.
func (a *application) plan(ctx context.Context, live, start object) (*plan, error) {
	local, err := a.inOneVersion(start)
	if err != nil {
		return nil, err
	}
	p := &plan{}
	var conflicts []merge.Conflict
	if p.merged, conflicts, err = a.merge(local, a.hasOtherVersions(start)); err != nil {
		return nil, err
	}
	listed, _ := marker.Editor{Syntax: a.Syntax, Type: (*typed.Type)(a.t)}.List(a.Config) // The merge has accepted them.
	p.targets = fieldset.Intersection(fieldset.OfPaths(listed), a.ours(p.merged))
	p.body = jsonvalue.MapAt(anchor(a.values, p.targets, p.merged))
	if live == nil {
		return p, nil
	}
	a.planHandOver(p, local, !fieldset.SameOwnership(live, start))
	sameValuesApplied := fieldset.Equal(fieldset.Difference(a.ours(local), p.targets), fieldset.Difference(a.ours(p.merged), p.targets))
	switch {
	case sameContent(live, p.merged):
		p.foreseen = live
	case sameValuesApplied || p.handOver != nil || a.hasOtherVersions(start):
		// The server may refuse the result, or undo the difference with a default or a canonical form.
		// Without a hand-over, a refusal is left to the apply itself, whose wording callers expect.
		p.foreseen, err = a.patchValues(ctx, live, p.merged, true)
		if err != nil && (p.handOver != nil || a.hasOtherVersions(start)) {
			return nil, err
		}
	}
	p.onlyClaims = sameValuesApplied && sameContent(live, p.foreseen)
	if a.hasOtherVersions(start) {
		conflicts = a.restoreVersions(p, start, conflicts)
		// Pruning converts between the versions, which fills in defaults, and then keeps the old value of a field that has one.
		p.unprunable = p.unprunable || p.handOver != nil && !fieldset.Equal(fieldset.Absent(p.targets, p.foreseen), p.targets)
	}
	if p.handOver != nil {
		p.handOver = a.withUndo(p.handOver, start)
	}
	return p, a.overrule(conflicts)
}

// merge returns the result as if the apply were forced, and the conflicts that it has otherwise.
// If managers wrote in other versions, the server may add to those.
func (a *application) merge(live object, otherVersions bool) (object, []merge.Conflict, error) {
	live = secret.AliasOwners(live, a.Config, marker.Editor{Syntax: a.Syntax}.List)
	merged, err := a.mergeAs(a.Syntax, false, live, a.Config)
	var refusal *merge.ConflictError
	if !errors.As(err, &refusal) {
		return merged, nil, err
	}
	if !a.Force && !otherVersions {
		return nil, nil, err
	}
	merged, err = a.mergeAs(a.Syntax, true, live, a.Config)
	return merged, refusal.Conflicts, err
}

// overrule refuses conflicts, unless the apply is forced. It then names those that
// the caller cannot see in the object that the apply first found.
func (a *application) overrule(conflicts []merge.Conflict) error {
	if conflicts != nil && !a.Force {
		return &merge.ConflictError{Conflicts: conflicts}
	}
	if !a.valuesWritten {
		a.overruled = conflicts
		return nil
	}
	for _, c := range conflicts {
		if !slices.ContainsFunc(a.overruled, func(known merge.Conflict) bool { return known.Manager == c.Manager && known.Path.Equals(c.Path) }) {
			a.warn(fmt.Sprintf("%q wrote %v while this apply ran, and force takes it", c.Manager, c.Path))
		}
	}
	return nil
}

// predict returns what the server's own apply of a body makes of live, or nil if it refuses.
func (a *application) predict(live, body object) object {
	predicted, _ := a.mergeAs(escape.Syntax{Mode: escape.Off}, a.Force, live, body)
	return predicted
}

func (a *application) mergeAs(syntax escape.Syntax, force bool, live, config object) (object, error) {
	options := merge.Options{Manager: a.Manager, Subresource: a.Subresource, Force: force, Syntax: syntax}
	if resource, _ := a.t.Catalog().Resource(a.t.GVK()); resource.Status {
		ignored := fieldpath.MakePathOrDie("status")
		if a.Subresource == "status" {
			ignored = fieldpath.MakePathOrDie("spec")
		}
		options.ResetFields = map[fieldpath.APIVersion]*fieldpath.Set{fieldpath.APIVersion(a.t.APIVersion()): fieldpath.NewSet(ignored)}
	}
	if a.builtIn() { // Its schema gives as defaults the parts of the zero Go value.
		options.Empty = wrap(jsonvalue.MapAt(a.t.Root().WithDefaults(a.bare())))
	}
	merged, err := merge.Apply((*typed.Type)(a.t), wrap(live), wrap(config), options)
	if err != nil {
		return nil, err
	}
	return merged.Object, nil
}

func (a *application) bare() object {
	return object{"apiVersion": a.t.APIVersion(), "kind": a.t.GVK().Kind}
}

func (a *application) builtIn() bool {
	resource, _ := a.t.Catalog().Resource(a.t.GVK())
	return strings.HasPrefix(resource.Definition, "io.k8s.api")
}

// applier returns an empty entry for the manager.
func (a *application) applier() fieldset.Entry {
	return fieldset.Entry{Manager: a.Manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: a.Object.Resource.GroupVersion().String(), Subresource: a.Subresource}
}

// ours returns what the manager's applies own in an object.
func (a *application) ours(o object) fieldset.Set { return fieldset.OwnedBy(o, a.applier()) }

func (a *application) withOurs(o object, fields fieldset.Set) object {
	return fieldset.WithOwned(o, a.applier(), fields)
}

func wrap(o object) *unstructured.Unstructured {
	if o == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: o}
}
