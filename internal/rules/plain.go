package rules

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

// AllVerbs are those of a kind that can be read and written in every way.
var AllVerbs = []string{"create", "delete", "get", "list", "patch", "update", "watch"}

// AnyName accepts every name that can be part of a URL.
func AnyName(name string, prefix bool) []string {
	if prefix {
		return content.IsPathSegmentPrefix(name)
	}
	return content.IsPathSegmentName(name)
}

// Plain returns a kind of which only the merge schema is known. It behaves as
// a custom resource with declared defaults and no validation.
func Plain(t *shape.Type) *Kind {
	gvk := t.GVK()
	resource, ok := t.Catalog().Resource(gvk)
	if !ok {
		resource = shape.Resource{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespaced: true}
	}
	if resource.Plural == "" {
		guess, _ := meta.UnsafeGuessKindToResource(gvk)
		resource.Plural = guess.Resource
	}
	resource.Verbs, resource.Scale = AllVerbs, false
	kind := &Kind{Resource: resource, Type: t, Rules: plain{t, resource.Status}, ValidName: AnyName}
	if resource.Status {
		kind.Resets("", []string{Status}, t.APIVersion())
		kind.Resets(Status, []string{"spec"}, t.APIVersion())
	}
	return kind
}

type plain struct {
	t         *shape.Type
	hasStatus bool
}

func (p plain) Read(stored Object) (Object, error) { return p.Convert(stored, p.t.APIVersion()) }

func (p plain) Store(object Object) (Object, error) { return object, nil }

func (p plain) Decode(body Object) (Object, []string, error) {
	pruned, unknown := Prune(p.t, body)
	object, err := p.Complete(pruned)
	return object, unknown, err
}

func (p plain) Complete(merged Object) (Object, error) {
	if _, err := Metadata(merged); err != nil {
		return nil, err
	}
	return p.t.Root().WithDefaults(merged).(Object), nil
}

func (p plain) Convert(object Object, apiVersion string) (Object, error) {
	if object["apiVersion"] == apiVersion {
		return object, nil
	}
	sibling, err := p.t.Sibling(apiVersion)
	if err != nil {
		// A server knows more versions than it was given here, so their managers must not be dropped.
		return nil, fmt.Errorf("version %q of %s is in use, and its schema is missing", apiVersion, p.t.GVK().Kind)
	}
	pruned, _ := Prune(sibling, jsonvalue.With(object, apiVersion, "apiVersion"))
	return pruned, nil
}

func (p plain) Admit(w *Write) field.ErrorList {
	if w.Subresource == Status {
		w.Keep(w.Content()...)
		return nil
	}
	if p.hasStatus {
		w.Keep(Status)
	}
	if w.Old == nil || w.Changes(append(w.Content(), Status)...) {
		w.NextGeneration()
	}
	return nil
}
