package merge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A request is the state of one call. Between calls only its buffers are kept.
type request struct {
	Options
	t *mergeschema.Type
	// managers are the entries of managedFields, edited as the call goes on.
	managers []fieldset.Entry
	// faults are what the current walk has found wrong.
	faults []fault
	// mayPrune is set by a walk that gives cause to prune although no path was given up.
	mayPrune bool
	// mayLackKeys is set by a pruning that may have taken the keys from a list item.
	mayLackKeys bool
	// liveInvalid is set by a walk that finds the live object not to fit the schema.
	liveInvalid bool
	// partial is set while the live object has only the parts that the request concerns, and the fields of other
	// managers may be unread. That is not enough for markers, nor for pruning in steps.
	partial bool

	sets  fieldset.Builder
	lists listIndexer
}

var requests = sync.Pool{New: func() any { return new(request) }}

func begin(t *typed.Type, object *unstructured.Unstructured, opts Options) (*request, error) {
	if t == nil || object == nil {
		return nil, errors.New("merge: the type and the request's object must not be nil")
	}
	if err := opts.Syntax.Validate(); err != nil {
		return nil, err
	}
	r := requests.Get().(*request)
	r.Options = opts
	r.t = (*mergeschema.Type)(t)
	return r, nil
}

func (r *request) end() {
	clear(r.managers)
	*r = request{managers: r.managers[:0], sets: r.sets.Reset(), lists: r.lists}
	requests.Put(r)
}

func (r *request) now() time.Time {
	if r.Now.IsZero() {
		r.Now = time.Now()
	}
	return r.Now
}

func (r *request) isOfKind(object map[string]any) bool {
	return object["apiVersion"] == r.t.APIVersion() && object["kind"] == r.t.GVK().Kind
}

// resetFields returns what the endpoint does not write, in one version.
func (r *request) resetFields(apiVersion string) fieldset.Set {
	return fieldset.FromFieldpath(r.ResetFields[fieldpath.APIVersion(apiVersion)])
}

// entry returns a new entry for a manager in this request's version and subresource.
func (r *request) entry(manager string, operation metav1.ManagedFieldsOperationType) fieldset.Entry {
	return fieldset.Entry{
		Manager:     cmp.Or(manager, "unknown"),
		Operation:   operation,
		APIVersion:  r.t.APIVersion(),
		Subresource: r.Subresource,
	}
}

// findOrAddManager returns the place of a manager's entry, which it adds if there is none.
func (r *request) findOrAddManager(entry fieldset.Entry) int {
	for i := range r.managers {
		if r.managers[i].Manager == entry.Manager && r.managers[i].SameManager(&entry) {
			return i
		}
	}
	r.managers = append(r.managers, entry)
	return len(r.managers) - 1
}

// readManagers leaves unread the fields of applier, if it is not nil.
func (r *request) readManagers(object *unstructured.Unstructured, applier *fieldset.Entry) (err error) {
	clear(r.managers)
	r.managers = r.managers[:0]
	if object != nil {
		r.managers, err = fieldset.ReadEntries(r.managers, fieldset.ManagedFields(object.Object), r.t, applier)
	}
	return err
}

// content returns a copy of an object without its managedFields, whose top-level
// and metadata maps are its own. A nil object is the empty one.
func (r *request) content(object *unstructured.Unstructured) map[string]any {
	object = cmp.Or(object, r.Empty)
	if object == nil || object.Object == nil {
		return map[string]any{"apiVersion": r.t.APIVersion(), "kind": r.t.GVK().Kind}
	}
	return withManagedFields(object.Object, nil)
}

// withManagedFields returns a copy of object with the given managedFields, or none.
func withManagedFields(object map[string]any, managedFields []any) map[string]any {
	object = maps.Clone(object)
	metadata, _ := object["metadata"].(map[string]any)
	switch {
	case metadata != nil:
		metadata = maps.Clone(metadata)
	case len(managedFields) > 0:
		metadata = map[string]any{}
	default:
		return object
	}
	if len(managedFields) > 0 {
		metadata["managedFields"] = managedFields
	} else {
		delete(metadata, "managedFields")
	}
	object["metadata"] = metadata
	return object
}

// result adds managedFields to an object. own came from r.content, so what the
// object shares with it need not be copied again.
func (r *request) result(object, own map[string]any) *unstructured.Unstructured {
	entries := fieldset.WriteEntries(r.managers)
	metadata := jsonvalue.MapAt(object, "metadata")
	if len(entries) > 0 && metadata != nil && jsonvalue.SameMap(metadata, jsonvalue.MapAt(own, "metadata")) {
		metadata["managedFields"] = entries
		return &unstructured.Unstructured{Object: object}
	}
	return &unstructured.Unstructured{Object: withManagedFields(object, entries)}
}

// describe names an object as the server's errors do.
func describe(content map[string]any) string {
	object := unstructured.Unstructured{Object: content}
	return fmt.Sprintf("%s/%s; %v", object.GetNamespace(), object.GetName(), object.GroupVersionKind())
}

// neverOwned are the paths that a server strips from every manager's entry.
var neverOwned = func() fieldset.Set {
	paths := [][]string{{"f:apiVersion"}, {"f:kind"}, {"f:metadata"}}
	for _, name := range []string{
		"name", "namespace", "uid", "resourceVersion", "generation", "creationTimestamp", "selfLink",
		"managedFields", "clusterName",
	} {
		paths = append(paths, []string{"f:metadata", fieldset.FieldKey(name)})
	}
	return fieldset.Of(paths...)
}()
