package handlers

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A server converts an object for each manager that wrote in another version. Where only a webhook could do that, and
// that may not be called, the manager's fields are read in the request's version, unless the versions differ there.

// A mergeFunc is merge.Apply, or one of its likes.
type mergeFunc func(t *typed.Type, live, sent *unstructured.Unstructured, options merge.Options) (
	*unstructured.Unstructured, error)

func (c *call) mergeWith(verb mergeFunc, live, sent api.Object) (*unstructured.Unstructured, error) {
	do := func(live, sent api.Object) (*unstructured.Unstructured, error) {
		return verb((*typed.Type)(c.body.Type), api.Wrap(live), api.Wrap(sent), c.mergeOptions())
	}
	merged, needsWebhook := do(live, sent)
	if !errors.Is(needsWebhook, api.ErrConversionWebhook) {
		return merged, needsWebhook
	}
	entries := fieldset.StoredEntries(live)
	foreign := slices.DeleteFunc(slices.Clone(entries), c.isInOwnVersion)
	if slices.ContainsFunc(foreign, func(e fieldset.Entry) bool { return c.wouldCollide(e, entries) }) {
		return nil, needsWebhook
	}
	merged, err := do(inVersion(live, c.body.Type.APIVersion()), inVersion(sent, c.body.Type.APIVersion()))
	changesNothing := err == nil && jsonvalue.EqualExcept(live, merged.Object, "metadata")
	hasOtherPaths := func(e fieldset.Entry) bool { return fieldset.Absent(e.Fields, live) != nil }
	if !changesNothing && slices.ContainsFunc(foreign, hasOtherPaths) {
		return nil, needsWebhook
	}
	if err != nil {
		return nil, withVersionsOf(foreign, err)
	}
	return api.Wrap(c.restoreVersions(merged.Object, foreign)), nil
}

func (c *call) isInOwnVersion(e fieldset.Entry) bool { return e.APIVersion == c.body.Type.APIVersion() }

// wouldCollide reports an updater's entry that only its version tells from another, or from the request's.
func (c *call) wouldCollide(e fieldset.Entry, entries []fieldset.Entry) bool {
	isTwin := func(other fieldset.Entry) bool { return isSameWriter(e, other) && other.APIVersion != e.APIVersion }
	isOwnUpdate := c.Verb != Apply && e.Manager == c.Manager && !e.Applied()
	return isOwnUpdate || slices.ContainsFunc(entries, isTwin)
}

func isSameWriter(a, b fieldset.Entry) bool {
	return a.Manager == b.Manager && a.Operation == b.Operation && a.Subresource == b.Subresource
}

func inVersion(object api.Object, apiVersion string) api.Object {
	entries := fieldset.StoredEntries(object)
	if len(entries) == 0 {
		return object
	}
	for i := range entries {
		entries[i].SetAPIVersion(apiVersion)
	}
	return fieldset.WithEntries(object, entries)
}

func (c *call) restoreVersions(object api.Object, foreign []fieldset.Entry) api.Object {
	entries := fieldset.StoredEntries(object)
	for i, entry := range entries {
		was := slices.IndexFunc(foreign, func(e fieldset.Entry) bool { return isSameWriter(e, entry) })
		if isOwn := c.Verb == Apply && isSameWriter(entry, c.applier()); was >= 0 && !isOwn {
			entries[i].SetAPIVersion(foreign[was].APIVersion)
		}
	}
	return fieldset.WithEntries(object, entries)
}

func withVersionsOf(foreign []fieldset.Entry, err error) error {
	var refusal *merge.ConflictError
	if !errors.As(err, &refusal) {
		return err
	}
	for i, conflict := range refusal.Conflicts {
		owner := fieldset.Entry{
			Manager:     conflict.Manager,
			Operation:   conflict.Operation,
			Subresource: conflict.Subresource,
		}
		if was := slices.IndexFunc(foreign, func(e fieldset.Entry) bool { return isSameWriter(e, owner) }); was >= 0 {
			refusal.Conflicts[i].APIVersion = foreign[was].APIVersion
		}
	}
	return err
}
