package applyconfig

import (
	"bytes"
	"fmt"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/ssa-sim/ssa-sim/marker"
)

// A Template is the Go type of a field in which a custom resource stores a part of another object, with its markers.
// That object's own Go type would lose them. controller-gen makes it an open object, which `ssa-sim crd embed` fills.
//
// +kubebuilder:validation:Type=object
// +kubebuilder:pruning:PreserveUnknownFields
type Template struct {
	// Raw is the template as JSON.
	Raw []byte `json:"-"`
}

// Expand returns the template as a part of an apply configuration, which the caller may change. See [FromContent].
func (t Template) Expand() (map[string]any, error) {
	var stored map[string]any
	encoded, _ := t.MarshalJSON() // It cannot fail.
	if err := kjson.Unmarshal(encoded, &stored); err != nil {
		return nil, fmt.Errorf("the template is no JSON object: %w", err)
	}
	return marker.Expand(stored)
}

// MarshalJSON writes an empty object for the zero value.
func (t Template) MarshalJSON() ([]byte, error) {
	if len(t.Raw) == 0 {
		return []byte("{}"), nil
	}
	return t.Raw, nil
}

// UnmarshalJSON keeps the JSON as it is.
func (t *Template) UnmarshalJSON(data []byte) error {
	t.Raw = bytes.Clone(data)
	return nil
}

// DeepCopyInto is for generated code.
func (t *Template) DeepCopyInto(out *Template) { out.Raw = bytes.Clone(t.Raw) }

// DeepCopy is for generated code.
func (t *Template) DeepCopy() *Template {
	if t == nil {
		return nil
	}
	return &Template{Raw: bytes.Clone(t.Raw)}
}
