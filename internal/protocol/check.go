package protocol

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/claims"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// ErrClaimLost is wrapped by the error for a target that the server did not keep unset or claimed.
var ErrClaimLost = errors.New("the claim did not hold")

// refuseLostClaims asks the server, before anything is written, whether it would put a value back at a target.
func (a *apply) refuseLostClaims(ctx context.Context, live api.Object, w *writes) error {
	if w.targets == nil || a.written != nil || !a.knowsDefaults() {
		return nil
	}
	predicted := w.predicted
	if predicted == nil && !a.DryRun {
		patch := a.applyPatch(buildingOn(live, w.body), a.Force)
		patch.DryRun = true
		answer, _ := a.send(ctx, live, patch) // A refusal is left to the apply itself.
		predicted = answer.Object
	}
	_, err := a.findRefills(w, predicted)
	return err
}

func (a *apply) knowsDefaults() bool { return a.Default != nil || !a.isBuiltIn() }

// findRefills returns the targets that have a default again. Its error names those that have another value.
func (a *apply) findRefills(w *writes, stored api.Object) (refilled []fieldpath.Path, err error) {
	values := fieldset.NewFinder(stored)
	defaults := sync.OnceValue(func() *fieldset.Finder { return fieldset.NewFinder(a.withDefaults(w.merged)) })
	for _, target := range w.targets.Paths() {
		value, isPresent := values.Lookup(target)
		if !isPresent {
			continue
		}
		byDefault, _ := defaults().Lookup(target)
		switch {
		case jsonvalue.Equal(value, byDefault) || jsonvalue.IsEmpty(value):
			refilled = append(refilled, target)
		case a.knowsDefaults():
			err = errors.Join(err,
				fmt.Errorf("%w: the server or its admission put a value at %v", ErrClaimLost, target))
		default:
			a.warn(fmt.Sprintf("%v was unset, and has a value again: the server's default, or one from admission",
				target))
		}
	}
	return refilled, err
}

// checkTargets finds the targets that have a value after all, and warns of the claims that may harm others.
func (a *apply) checkTargets(w *writes, stored api.Object) error {
	refilled, err := a.findRefills(w, stored)
	for _, target := range refilled {
		a.result.Notes = append(a.result.Notes,
			fmt.Sprintf("%v has its default, which %s now owns.", target, a.Manager))
	}
	a.warn(claims.Made{
		Type:        a.result.Type,
		Stored:      stored,
		Owned:       a.ours(stored),
		OwnedBefore: a.ours(a.result.Previous),
		Targets:     w.targets,
	}.Warnings()...)
	return err
}

// withDefaults returns an object with all the defaults that can be known.
func (a *apply) withDefaults(merged api.Object) api.Object {
	if a.Default != nil && a.isBuiltIn() {
		if defaulted, err := a.Default(api.Wrap(merged)); err == nil {
			return defaulted.Object
		}
	}
	return jsonvalue.MapAt(a.result.Type.Root().WithDefaults(merged))
}
