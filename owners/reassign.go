package owners

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// A Reassignment moves the ownership of fields, and changes no value.
type Reassignment struct {
	// From is the manager whose entries, of any operation, subresource and version, lose the fields.
	From string
	// To is the manager whose apply comes to own them. If it is empty they are left unowned.
	To string
	// Path, written as in conflicts, is that of the fields. If it is empty, all are moved.
	Path string
	// MorePaths move together with Path.
	MorePaths []string
	// Force allows the release of an object's last manager.
	Force bool
	// InVersion returns the object in another API version, or nil if that is not served. It is
	// needed to move fields between entries of different versions.
	InVersion func(apiVersion string) (*unstructured.Unstructured, error)
}

// Reassigned is the result of a Reassignment. Its fields are written as in conflicts, and only the topmost are named.
type Reassigned struct {
	// Object has the new managedFields.
	Object *unstructured.Unstructured
	// Moved are the fields that From has lost. It is empty if there is nothing to do.
	Moved []string
	// Exposed has, for each applier, the fields that it now owns alone. Its next apply deletes those that it lacks.
	Exposed map[string][]string
	// Claims are the moved paths that the object does not have.
	Claims   []string
	Warnings []string
}

// ErrLastManager refuses a release, unless it is forced, after which no manager would be left.
var ErrLastManager = errors.New("no manager would be left, " + untracked)

const untracked = "so the server stops tracking the object: " +
	"its next apply gives every field to before-first-apply, and conflicts with that unless it is forced"

// Reassign computes an object's new managedFields.
func Reassign(object *unstructured.Unstructured, r Reassignment) (Reassigned, error) {
	if object == nil || r.From == "" {
		return Reassigned{}, errors.New("a reassignment needs an object, and the manager to take from")
	}
	before, err := fieldset.EntriesOf(object.Object)
	if err != nil {
		return Reassigned{}, err
	}
	after, moved, err := r.move(before, object)
	if err != nil {
		return Reassigned{}, err
	}
	reassigned := fieldset.WithEntries(object.Object, after)
	if fieldset.SameOwnership(object.Object, reassigned) {
		return Reassigned{Object: object}, nil
	}
	if len(after) == 0 && !r.Force {
		return Reassigned{}, ErrLastManager
	}
	result := Reassigned{
		Object:  api.Wrap(reassigned),
		Moved:   topmost(moved),
		Exposed: exposed(before, after, object.Object),
		Claims:  topmost(fieldset.Absent(moved, object.Object)),
	}
	if len(after) == 0 {
		result.Warnings = []string{"no manager is left, " + untracked}
	}
	return result, nil
}

func topmost(set fieldset.Set) (fields []string) {
	for _, path := range fieldset.Topmost(set).Paths() {
		fields = append(fields, path.String())
	}
	return fields
}

func (r Reassignment) move(
	before []fieldset.Entry, object *unstructured.Unstructured,
) (after []fieldset.Entry, moved fieldset.Set, err error) {
	after = slices.Clone(before)
	for i, source := range before {
		taken, err := r.fieldsOf(source, object)
		if err != nil {
			return nil, nil, err
		}
		after[i].SetFields(fieldset.Difference(after[i].Fields, taken))
		moved = fieldset.Union(moved, taken)
		if taken == nil || r.To == "" {
			continue
		}
		after, err = r.give(after, source, taken, object)
		if err != nil {
			return nil, nil, err
		}
	}
	return slices.DeleteFunc(after, func(e fieldset.Entry) bool { return e.Fields == nil }), moved, nil
}

func exposed(before, after []fieldset.Entry, object api.Object) map[string][]string {
	byApplier := map[string][]string{}
	for _, e := range after {
		newlyAlone := fieldset.Difference(ownedAlone(after, e), ownedAlone(before, e))
		// A parent that has come to the applier alone goes only with the last of its fields, so those are named.
		leaves := fieldset.Intersection(newlyAlone, values(e.Fields))
		if fields := topmost(fieldset.Present(leaves, object)); e.Applied() && fields != nil {
			byApplier[e.Manager] = append(byApplier[e.Manager], fields...)
		}
	}
	return byApplier
}

func ownedAlone(entries []fieldset.Entry, owner fieldset.Entry) fieldset.Set {
	i := fieldset.IndexOf(entries, owner)
	if i < 0 {
		return nil
	}
	others := slices.Delete(slices.Clone(entries), i, i+1)
	return fieldset.Untouched(entries[i].Fields, fieldset.OwnedByAny(others))
}

// fieldsOf returns what an entry is to lose.
func (r Reassignment) fieldsOf(e fieldset.Entry, object *unstructured.Unstructured) (fieldset.Set, error) {
	if e.Manager != r.From {
		return nil, nil
	}
	if r.Path == "" {
		return e.Fields, nil
	}
	byText := map[string]fieldpath.Path{}
	for _, path := range e.Fields.Paths() {
		for depth := len(path); depth > 0; depth-- {
			byText[path[:depth].String()] = path[:depth]
		}
	}
	var paths []fieldpath.Path
	for _, text := range append([]string{r.Path}, r.MorePaths...) {
		path, err := byText[text], error(nil)
		if path == nil {
			path, err = asOwnedBy(e, object, text)
		}
		if err != nil {
			return nil, err
		}
		if path != nil {
			paths = append(paths, path)
		}
	}
	return fieldset.Difference(e.Fields, fieldset.Without(e.Fields, fieldset.OfPaths(paths))), nil
}

// asOwnedBy returns nil for a path that the object lacks.
func asOwnedBy(e fieldset.Entry, object *unstructured.Unstructured, text string) (fieldpath.Path, error) {
	wanted, present := pathtext.Resolve(object.Object, text)
	if !present {
		return nil, nil
	}
	owned, _ := fieldset.AsOwned(object.Object, wanted, e.Fields)
	if len(owned) < len(wanted) {
		return nil, fmt.Errorf("%s is part of %v, which %s owns as a whole", text, owned, e.Manager)
	}
	return owned, nil
}

// give adds fields to the apply entry of To. What was set through scale is part of the main resource.
func (r Reassignment) give(
	entries []fieldset.Entry, source fieldset.Entry, taken fieldset.Set, object *unstructured.Unstructured,
) ([]fieldset.Entry, error) {
	heir := fieldset.Entry{Manager: r.To, Operation: metav1.ManagedFieldsOperationApply, APIVersion: source.APIVersion}
	if source.Subresource != "scale" {
		heir.Subresource = source.Subresource
	}
	heir.CopyTime(&source)
	if fieldset.IndexOf(entries, heir) < 0 {
		entries = append(entries, heir)
	}
	entry := &entries[fieldset.IndexOf(entries, heir)]
	asSource, err := r.read(object, source.APIVersion)
	if err != nil {
		return nil, err
	}
	if entry.Fields == nil && asSource == nil {
		entry.SetAPIVersion(object.GetAPIVersion())
	}
	if entry.APIVersion != source.APIVersion {
		taken, err = r.inVersion(entry.APIVersion, taken, asSource, object)
	}
	entry.SetFields(fieldset.Union(entry.Fields, taken))
	return entries, err
}

// inVersion returns the taken fields for an entry of another version, if that version has the same paths.
// asSource is the object in the version of the fields, or nil if that is no longer served.
func (r Reassignment) inVersion(
	apiVersion string, taken fieldset.Set, asSource, object *unstructured.Unstructured,
) (fieldset.Set, error) {
	asHeir, err := r.read(object, apiVersion)
	if err != nil || asHeir == nil {
		return nil, cmp.Or(err, fmt.Errorf("%s applied in %s, which cannot be read", r.To, apiVersion))
	}
	if asSource == nil { // Nobody can say what the other paths meant.
		return fieldset.Present(taken, asHeir.Object), nil
	}
	if renamed := fieldset.Absent(fieldset.Present(taken, asSource.Object), asHeir.Object); renamed != nil {
		return nil, fmt.Errorf("%s wrote %v in %s, and %s applies in %s, which has no such path: release it instead",
			r.From, renamed.Paths()[0], asSource.GetAPIVersion(), r.To, apiVersion)
	}
	return taken, nil
}

func (r Reassignment) read(object *unstructured.Unstructured, apiVersion string) (*unstructured.Unstructured, error) {
	if apiVersion == object.GetAPIVersion() {
		return object, nil
	}
	if r.InVersion == nil {
		return nil, fmt.Errorf("%s wrote in %s, and the object is given only in %s",
			r.From, apiVersion, object.GetAPIVersion())
	}
	return r.InVersion(apiVersion)
}
