package sim

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/rules"
)

// Get returns an object. The namespace is "default" if it is empty and the kind has one.
func (s *Simulator) Get(gvk schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	_, object, err := s.get(gvk, namespace, name)
	return handOut(object), err
}

func (s *Simulator) get(gvk schema.GroupVersionKind, namespace, name string) (*rules.Kind, rules.Object, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	kind, k, err := s.find(gvk, namespace, name)
	if err != nil {
		return nil, nil, err
	}
	kind, object, err := s.read(kind, k)
	if err == nil && object == nil {
		err = apierrors.NewNotFound(kind.GroupResource(), name)
	}
	return kind, object, withStatus(err)
}

// A selection is the objects that a list or a watch is about.
type selection struct {
	kind      *rules.Kind
	namespace string
	labels    labels.Selector
	fields    fields.Selector
}

func (s *Simulator) selection(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (*selection, error) {
	kind, _, err := s.find(gvk, namespace, "")
	if err != nil {
		return nil, err
	}
	if !kind.Namespaced {
		namespace = ""
	}
	chosen := &selection{kind: kind, namespace: namespace}
	if chosen.labels, err = labels.Parse(options.LabelSelector); err == nil {
		chosen.fields, err = fields.ParseSelector(options.FieldSelector)
	}
	if err != nil {
		return nil, badRequest("%v", err)
	}
	for _, requirement := range chosen.fields.Requirements() {
		if requirement.Field != "metadata.name" && requirement.Field != "metadata.namespace" {
			return nil, badRequest("field label not supported: %s (only metadata.name and metadata.namespace are)", requirement.Field)
		}
	}
	return chosen, nil
}

func (s *selection) has(object rules.Object) bool {
	name, namespace := meta(object, "name"), meta(object, "namespace")
	return object != nil && cmp.Or(s.namespace, namespace) == namespace &&
		(s.labels.Empty() || s.labels.Matches(labels.Set(wrap(object).GetLabels()))) &&
		s.fields.Matches(fields.Set{"metadata.name": name, "metadata.namespace": namespace})
}

func (s *selection) read(stored rules.Object) (*unstructured.Unstructured, error) {
	kind, _ := s.kind.Covering(stored)
	object, err := kind.Read(stored)
	return handOut(object), withStatus(err)
}

// A page says where a list goes on. All its pages show one revision.
type page struct {
	Revision int64
	After    types.NamespacedName
}

func compareNames(a, b types.NamespacedName) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

func expired(revision, oldest int64) error {
	return apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", revision, oldest))
}

// List returns the objects of a kind in a namespace, or in all if it is empty,
// ordered by namespace and name. Of the options it reads LabelSelector, Limit,
// Continue, and a FieldSelector on metadata.name or metadata.namespace.
func (s *Simulator) List(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	chosen, err := s.selection(gvk, namespace, options)
	if err != nil {
		return nil, err
	}
	from := page{Revision: s.store.revision}
	if options.Continue != "" {
		token, err := base64.RawURLEncoding.DecodeString(options.Continue)
		if err != nil || json.Unmarshal(token, &from) != nil {
			return nil, badRequest("invalid continue token")
		}
	}
	objects, err := s.store.asOf(gvk.GroupKind(), from.Revision)
	if err != nil {
		return nil, err
	}
	list := &unstructured.UnstructuredList{Items: []unstructured.Unstructured{}}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	list.SetResourceVersion(strconv.FormatInt(from.Revision, 10))
	for _, name := range slices.SortedFunc(maps.Keys(objects), compareNames) {
		if compareNames(name, from.After) <= 0 || !chosen.has(objects[name]) {
			continue
		}
		if options.Limit > 0 && int64(len(list.Items)) == options.Limit {
			token, _ := json.Marshal(from) // Numbers and strings always encode.
			list.SetContinue(base64.RawURLEncoding.EncodeToString(token))
			break
		}
		object, err := chosen.read(objects[name])
		if err != nil {
			return nil, err
		}
		list.Items, from.After = append(list.Items, *object), name
	}
	return list, nil
}

// asOf returns the objects of a kind as they were at a revision. Those that did not exist may be nil.
func (s *store) asOf(kind schema.GroupKind, revision int64) (map[types.NamespacedName]rules.Object, error) {
	later, ok := s.since(revision)
	if !ok {
		return nil, expired(revision, s.oldest)
	}
	objects := map[types.NamespacedName]rules.Object{}
	maps.Copy(objects, s.objects[kind])
	for _, c := range slices.Backward(later) {
		if c.GroupKind == kind {
			objects[c.NamespacedName] = c.before
		}
	}
	return objects, nil
}
