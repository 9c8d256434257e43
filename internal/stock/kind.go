// Package stock has the rules of the kinds that are built into Kubernetes 1.34:
// their stored form, defaults, validation and warnings.
//
// Objects pass through the Go types of k8s.io/api, as they do in a server. Most
// rules are hooks on one of those types, which a visitor runs wherever it occurs.
package stock

import (
	"fmt"
	"reflect"
	"slices"
	"sync"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

// A builtin holds the rules of one version of a built-in kind.
type builtin struct {
	traits
	t *shape.Type
	// keepsStatus is set if the main resource does not write status.
	keepsStatus bool
	enums       func() *enums
}

// Kind returns the rules of an embedded type.
func Kind(t *shape.Type) *rules.Kind {
	resource, _ := t.Catalog().Resource(t.GVK())
	if resource.Kind == "APIService" {
		return apiService(t)
	}
	b := &builtin{traits: traitsByKind[resource.Kind], t: t}
	b.keepsStatus = resource.Status && !b.sharesStatus
	b.enums = sync.OnceValue(func() *enums { return enumsOf(t.Catalog(), resource.Definition) })
	kind := &rules.Kind{Resource: resource, Rules: b, Type: t, ValidName: b.name, CreateOnUpdate: b.createOnUpdate, NeedsVersion: b.needsVersion, Deprecation: b.deprecation}
	if kind.ValidName == nil {
		kind.ValidName = apivalidation.NameIsDNSSubdomain
	}
	if zero, err := Scheme().New(t.GVK()); err == nil {
		kind.Empty, _ = encode(t, zero) // A zero value always encodes.
	}
	versions := []string{t.APIVersion()}
	if resource.Kind == autoscalerKind {
		versions = []string{autoscalingV1, autoscalingV2}
	}
	if b.keepsStatus {
		kind.Resets("", append([]string{rules.Status}, b.mainIgnores...), versions...)
	}
	if resource.Status {
		kind.Resets(rules.Status, append([]string{"spec"}, b.statusIgnores...), versions...)
	}
	if resource.Scale {
		kind.Scaling = &rules.Scaling{Spec: map[string][]string{t.APIVersion(): {"spec", "replicas"}}, Status: []string{"status", "replicas"}, Selector: podSelector}
	}
	return kind
}

func podSelector(object rules.Object) string {
	source := jsonvalue.MapAt(object, "spec", "selector")
	if object["kind"] == "ReplicationController" {
		source = rules.Object{"matchLabels": source}
	}
	var selector metav1.LabelSelector
	if runtime.DefaultUnstructuredConverter.FromUnstructured(source, &selector) != nil {
		return ""
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return labels.Nothing().String()
	}
	return parsed.String()
}

func (b *builtin) Admit(w *rules.Write) field.ErrorList {
	switch {
	case w.Subresource == rules.Status:
		w.Keep(slices.Concat([]string{"spec"}, b.statusIgnores)...)
	case b.keepsStatus && (w.Old != nil || !b.createsStatus):
		w.Keep(rules.Status)
	}
	if w.Subresource == "" && w.Old != nil {
		w.Keep(b.mainIgnores...)
	}
	r := &review{write: w, gatesInUse: map[string]bool{}}
	asked := b.countsDropped && w.Changes(b.generation...)
	object, err := b.prepare(r)
	if err != nil {
		return field.ErrorList{field.InternalError(nil, err)}
	}
	root := place{review: r}
	if w.Subresource == rules.Status {
		statusChecks.visit(root, object)
		return r.errors
	}
	changed := w.Old == nil || asked || b.respelled(r) || w.Changes(b.generation...)
	if changed && b.generation != nil {
		w.NextGeneration()
	}
	if w.Old != nil {
		root.immutable(b.immutable...)
	}
	checks.visit(root, object)
	b.enums().check(root, jsonvalue.With(rules.WithManagedFields(w.New, nil), nil, rules.Status))
	if len(r.errors) == 0 && w.Subresource == "" && (w.Old == nil || !b.warnsOnce && (changed || b.generation == nil)) {
		cautions.visit(root, object)
	}
	return r.errors
}

// respelled reports a difference that only a kind which compares exactly can see.
func (b *builtin) respelled(r *review) bool {
	if b.comparesExactly == "" {
		return false
	}
	sent, err := decode(b.t, rules.WithManagedFields(r.write.Sent, nil))
	if err != nil {
		return false
	}
	fillDefaults(sent)
	part := func(object runtime.Object) any {
		return reflect.ValueOf(object).Elem().FieldByName(b.comparesExactly).Interface()
	}
	return !reflect.DeepEqual(part(sent), part(r.old))
}

// prepare makes the changes that are the server's own, and returns the Go value of the result.
func (b *builtin) prepare(r *review) (object runtime.Object, err error) {
	if r.write.Old != nil {
		if r.old, err = decode(b.t, rules.WithManagedFields(r.write.Old, nil)); err != nil {
			return nil, fmt.Errorf("the stored object: %w", err)
		}
	}
	r.write.New, err = rules.AsideManagedFields(r.write.New, func(content rules.Object) (rules.Object, error) {
		if object, err = decode(b.t, content); err != nil {
			return nil, err
		}
		dropGatedFields(r, object)
		preparations.visit(place{review: r}, object)
		if object, err = throughStorage(b.t, object); err != nil {
			return nil, err
		}
		return encode(b.t, object)
	})
	return object, err
}
