package applyconfig

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/alias"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A Memory tells, with no request, whether an apply would change anything. It is safe for concurrent use.
//
// The merge alone cannot tell, because a server adds defaults within atomic values, moves a Secret's stringData, and so
// on. So a memory keeps a digest of what the server made of the last apply to each object. Without one, it says that an
// apply changes nothing only if the merge does.
type Memory struct {
	editor  Editor
	digests *lru.Cache
}

// NewMemory returns a memory for up to 100,000 objects, with the schemas and the syntax of an editor.
func NewMemory(editor Editor) *Memory { return &Memory{editor: editor, digests: lru.New(100_000)} }

// A Verdict is the answer for one apply.
type Verdict struct {
	// Changes is false only if the apply is sure to succeed and to write nothing, as long as admission stays as it is.
	Changes bool

	memory  *Memory
	t       *mergeschema.Type
	config  api.Object
	manager string
}

// Check judges an apply of config to the main resource. live must have its managedFields, and is nil if there is none.
func (m *Memory) Check(config runtime.ApplyConfiguration, live runtime.Object, manager string) (Verdict, error) {
	content, t, err := m.editor.open(config)
	if err == nil {
		content, err = alias.Resolve(content, m.editor.Syntax)
	}
	if err != nil {
		return Verdict{Changes: true}, err
	}
	v := Verdict{Changes: true, memory: m, t: (*mergeschema.Type)(t), config: content, manager: manager}
	if live == nil || reflect.ValueOf(live).IsNil() {
		return v, nil
	}
	stored, err := gotype.Content(live)
	if err == nil {
		v.Changes = !v.isNoOp(v.withKind(stored))
	}
	return v, err
}

// Remember takes the server's answer to the apply, which controller-runtime leaves in the configuration that it sent.
func (v Verdict) Remember(answer runtime.ApplyConfiguration) {
	if object, err := toUnstructured(answer); err == nil {
		v.RememberObject(object)
	}
}

// RememberObject takes the server's answer to the apply, as client-go returns it.
func (v Verdict) RememberObject(answer runtime.Object) {
	stored, err := gotype.Content(answer)
	if err != nil || v.memory == nil {
		return
	}
	stored = fieldset.WithManagedFields(v.withKind(stored), nil)
	if merged, err := v.merge(stored, true); err == nil {
		v.memory.digests.Add(v.keyOf(stored), v.digest(stored, merged))
	}
}

// withKind is for a Go type, which a client returns without its kind.
func (v Verdict) withKind(object api.Object) api.Object {
	object = jsonvalue.With(object, v.config["apiVersion"], "apiVersion")
	return jsonvalue.With(object, v.config["kind"], "kind")
}

func (v Verdict) keyOf(stored api.Object) [2]string {
	return [2]string{api.Metadata(stored, "uid"), v.manager}
}

func (v Verdict) isNoOp(stored api.Object) bool {
	merged, err := v.merge(stored, false)
	if err != nil || !fieldset.SameOwnership(stored, merged) {
		return false
	}
	differences := v.differences(stored, merged)
	if differences == nil {
		return true
	}
	remembered, _ := v.memory.digests.Get(v.keyOf(stored))
	return remembered == v.digest(stored, merged) && !v.removes(differences, merged)
}

// merge returns the result of the apply with the defaults that a CRD declares, and without the status.
func (v Verdict) merge(stored api.Object, force bool) (api.Object, error) {
	options := merge.Options{Manager: v.manager, Force: force, Syntax: v.memory.editor.Syntax}
	resource, _ := v.t.Catalog().Resource(v.t.GVK())
	if resource.Status {
		status := fieldpath.NewSet(fieldpath.MakePathOrDie("status"))
		options.ResetFields = map[fieldpath.APIVersion]*fieldpath.Set{fieldpath.APIVersion(v.t.APIVersion()): status}
	}
	result, err := merge.Apply((*typed.Type)(v.t), api.Wrap(stored), api.Wrap(v.config), options)
	merged := api.Unwrap(result)
	if err == nil && !v.t.IsBuiltIn() {
		merged = jsonvalue.MapAt(v.t.Root().WithDefaults(merged))
	}
	if resource.Status {
		merged = jsonvalue.With(merged, stored["status"], "status")
	}
	return merged, err
}

// differences has the root if only the order of a list differs.
func (v Verdict) differences(stored, merged api.Object) []typed.Path {
	stored, merged = fieldset.WithManagedFields(stored, nil), fieldset.WithManagedFields(merged, nil)
	paths := fieldset.Differences(v.t.Root(), stored, merged)
	for _, path := range paths {
		value, _ := fieldset.Lookup(merged, path)
		stored = fieldset.Put(stored, path, value)
		merged = fieldset.Put(merged, path, value) // That drops a null from both.
	}
	if !jsonvalue.Equal(withoutEmpty(stored), withoutEmpty(merged)) {
		return append(paths, typed.Path{})
	}
	return paths
}

// withoutEmpty drops the maps and lists that have nothing in them, which differences has named by their contents.
func withoutEmpty(value any) any {
	fields := api.Object{}
	for name, child := range jsonvalue.MapAt(value) {
		fields = jsonvalue.With(fields, withoutEmpty(child), name)
	}
	var items []any
	for _, item := range jsonvalue.ListAt(value) {
		items = append(items, withoutEmpty(item))
	}
	switch {
	case len(fields) > 0:
		return fields
	case items != nil:
		return items
	case jsonvalue.IsEmpty(value) || jsonvalue.MapAt(value) != nil:
		return nil
	}
	return value
}

// digest stands for the apply, and for all that the server must undo to leave the object as it is.
func (v Verdict) digest(stored, merged api.Object) [sha256.Size]byte {
	facts := []any{v.config}
	if secret.Is(stored) {
		facts = append(facts, stored["data"])
	}
	for _, path := range v.differences(stored, merged) {
		was, _ := fieldset.Lookup(fieldset.WithManagedFields(stored, nil), path)
		is, _ := fieldset.Lookup(fieldset.WithManagedFields(merged, nil), path)
		facts = append(facts, path.String(), was, is)
	}
	encoded, _ := json.Marshal(facts) // They are JSON values.
	return sha256.Sum256(encoded)
}

// removes reports a value that only a second apply takes away (rule 17). A built-in kind gets its targets' defaults
// back.
func (v Verdict) removes(differences []typed.Path, merged api.Object) bool {
	targets, _ := marker.Editor{Syntax: v.memory.editor.Syntax, Type: (*typed.Type)(v.t)}.List(v.config)
	return slices.ContainsFunc(differences, func(path typed.Path) bool {
		_, stays := fieldset.Lookup(merged, path)
		isTarget := slices.ContainsFunc(targets, func(target typed.Path) bool { return fieldset.Overlap(target, path) })
		return !stays && (!isTarget || !v.t.IsBuiltIn())
	})
}
