package sim

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/merge"
)

// A call is a request in progress. It holds the simulator's lock.
type call struct {
	*Simulator
	Request
	kind *rules.Kind
	key  key
	now  time.Time
	// live is the stored object in the request's version, or nil.
	live rules.Object
	// sent is what the request makes of it, before that is given its stored form.
	sent   rules.Object
	result Result
}

// Do carries out a request. A request that fails changes nothing, and its error
// has a Status, which package k8s.io/apimachinery/pkg/api/errors understands. For
// a conflict it is a [*merge.ConflictError]. The result is valid in any case.
func (s *Simulator) Do(request Request) (Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := &call{Simulator: s, Request: request, now: s.clock()}
	object, err := c.run()
	c.result.Previous = handOut(c.live)
	c.result.Warnings = withoutRepeats(c.result.Warnings)
	switch conflict := (*merge.ConflictError)(nil); {
	case errors.As(err, &conflict):
		c.result.Outcome = Conflict
	case err != nil:
		c.result.Outcome = Rejected
		c.explain(err)
	default:
		c.result.Object = handOut(object)
	}
	return c.result, withStatus(err)
}

func handOut(object rules.Object) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: runtime.DeepCopyJSON(object)}
}

func withoutRepeats(texts []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}

func (c *call) run() (_ rules.Object, err error) {
	if c.Object == nil {
		return nil, badRequest("the request has no object")
	}
	if c.kind, c.key, err = c.locate(c.Object.Object); err != nil {
		return nil, err
	}
	if err := c.checkOptions(); err != nil {
		return nil, err
	}
	if c.kind.Deprecation != "" {
		c.result.Warnings = []string{c.kind.Deprecation}
	}
	if c.kind, c.live, err = c.read(c.kind, c.key); err != nil {
		return nil, err
	}
	creates := c.Verb == Create || c.Subresource == "" && (c.Verb == Apply || c.Verb == Update && c.kind.CreateOnUpdate)
	switch {
	case c.live == nil && !creates:
		return nil, apierrors.NewNotFound(c.kind.GroupResource(), c.key.Name)
	case c.Verb == Delete:
		return c.delete()
	case c.Subresource == rules.Scale:
		return c.scale()
	}
	proposed, err := c.propose(c.kind, c.live)
	if err != nil {
		return nil, err
	}
	if c.live == nil || c.Verb == Create {
		return c.create(proposed)
	}
	return c.update(proposed)
}

// locate returns the kind and the key that an object names.
func (s *Simulator) locate(object rules.Object) (*rules.Kind, key, error) {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}} {
		switch value := jsonvalue.At(object, path...); value.(type) {
		case string, nil:
		default:
			return nil, key{}, badRequest("%s must be a string, not %v", field.NewPath(path[0], path[1:]...), value)
		}
	}
	named := unstructured.Unstructured{Object: object}
	if named.GetAPIVersion() == "" || named.GetKind() == "" {
		return nil, key{}, badRequest("the object must have an apiVersion and a kind")
	}
	return s.find(named.GroupVersionKind(), named.GetNamespace(), named.GetName())
}

func (s *Simulator) find(gvk schema.GroupVersionKind, namespace, name string) (*rules.Kind, key, error) {
	kind, err := s.kinds.Kind(gvk)
	if err != nil {
		return nil, key{}, unknownKind(err)
	}
	if !slices.Contains(kind.Verbs, "patch") {
		return nil, key{}, failure{fmt.Errorf("%s is not a kind that a server stores", gvk.Kind), 405, metav1.StatusReasonMethodNotAllowed}
	}
	if namespace = cmp.Or(namespace, metav1.NamespaceDefault); !kind.Namespaced {
		namespace = ""
	}
	return kind, key{gvk.GroupKind(), types.NamespacedName{Namespace: namespace, Name: name}}, nil
}

// read returns an object, or nil, with the kind as it must be to hold it.
func (s *Simulator) read(kind *rules.Kind, k key) (*rules.Kind, rules.Object, error) {
	stored := s.store.get(k)
	if stored == nil {
		return kind, nil, nil
	}
	kind, _ = kind.Covering(stored)
	object, err := kind.Read(stored)
	return kind, object, err
}

func (c *call) checkOptions() error {
	switch {
	case !slices.Contains([]Verb{Apply, Create, Update, Patch, Delete, Mutate}, c.Verb):
		return badRequest("unknown verb %q", c.Verb)
	case c.key.Name == "" && c.Verb != Create:
		return badRequest("metadata.name is required")
	case c.Subresource != "" && (c.Subresource != rules.Status || !c.kind.Status) && (c.Subresource != rules.Scale || c.kind.Scaling == nil):
		return failure{fmt.Errorf("%s has no subresource %q", c.kind.Kind, c.Subresource), 404, metav1.StatusReasonNotFound}
	case c.Subresource != "" && (c.Verb == Create || c.Verb == Delete):
		return apierrors.NewMethodNotSupported(c.kind.GroupResource(), string(c.Verb))
	}
	c.FieldValidation = cmp.Or(c.FieldValidation, metav1.FieldValidationStrict)
	errs := metavalidation.ValidateFieldManager(c.Manager, field.NewPath("fieldManager"))
	errs = append(errs, metavalidation.ValidateFieldValidation(field.NewPath("fieldValidation"), c.FieldValidation)...)
	if c.Verb == Apply && c.Manager == "" {
		errs = append(errs, field.Required(field.NewPath("fieldManager"), "is required for apply patch"))
	}
	if c.Verb == Patch && c.Force {
		errs = append(errs, field.Forbidden(field.NewPath("force"), "may not be specified for non-apply patch"))
	}
	if len(errs) > 0 {
		options := cmp.Or(map[Verb]string{Create: "CreateOptions", Update: "UpdateOptions"}[c.Verb], "PatchOptions")
		return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: options}, "", errs)
	}
	return nil
}
