package applyconfig

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A Request is an apply configuration that may have markers.
type Request struct {
	content map[string]any
}

// FromContent returns a request with the given content, such as a stored template after [marker.Expand].
func FromContent(content map[string]any) *Request { return &Request{content: content} }

// Unstructured returns the request as the dynamic client takes it. The two share their content.
func (r *Request) Unstructured() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: r.content}
}

// IsApplyConfiguration makes a request a [runtime.ApplyConfiguration].
func (*Request) IsApplyConfiguration() {}

// GetAPIVersion returns the request's apiVersion, or nil.
func (r *Request) GetAPIVersion() *string { return r.text("apiVersion") }

// GetKind returns the request's kind, or nil.
func (r *Request) GetKind() *string { return r.text("kind") }

// GetName returns the object's name, or nil.
func (r *Request) GetName() *string { return r.text("metadata", "name") }

// GetNamespace returns the object's namespace, or nil.
func (r *Request) GetNamespace() *string { return r.text("metadata", "namespace") }

// WithNamespace sets the object's namespace, as controller-runtime's namespaced client does for any apply
// configuration.
func (r *Request) WithNamespace(namespace string) *Request {
	r.content = jsonvalue.With(r.content, namespace, "metadata", "namespace")
	return r
}

func (r *Request) text(path ...string) *string {
	if text := jsonvalue.TextAt(r.content, path...); text != "" {
		return &text
	}
	return nil
}

// MarshalJSON returns the body of the apply.
func (r *Request) MarshalJSON() ([]byte, error) { return json.Marshal(r.content) }

// UnmarshalJSON replaces the request's content. controller-runtime calls it with the server's answer, as it does for
// any apply configuration, so a request that has been sent cannot be sent again.
func (r *Request) UnmarshalJSON(data []byte) error {
	r.content = nil
	return kjson.Unmarshal(data, &r.content)
}
