// Package survey records what was looked for when a cluster was read, so that a plan
// can tell an object that does not exist from one that nobody has seen. It also
// knows what admission reads.
package survey

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// The type of the document that heads the output of ssa-sim dump.
const (
	APIVersion = "ssa-sim/v1"
	Kind       = "Survey"
)

// A Survey is part of a format that users store.
type Survey struct {
	APIVersion        string `json:"apiVersion"`
	Kind              string `json:"kind"`
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`
	// Namespace is that of the manifests which named none.
	Namespace string `json:"namespace,omitempty"`
	// HelmRelease names the release whose records were listed.
	HelmRelease string `json:"helmRelease,omitempty"`
	// Redacted is set if the values of Secrets have been replaced.
	Redacted bool `json:"redacted,omitempty"`
	// Searched has what was asked for and answered. What it covers and the dump lacks does not exist.
	Searched []Ref    `json:"searched,omitempty"`
	Unread   []Unread `json:"unread,omitempty"`
	// Schemas describe the kinds whose CRDs could not be read.
	Schemas []map[string]any `json:"schemas,omitempty"`
}

// Is reports whether an object is a Survey.
func Is(object map[string]any) bool {
	return object["apiVersion"] == APIVersion && object["kind"] == Kind
}

// A Ref names an object or, without a name, all of a kind in a namespace or in the cluster.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name,omitempty"`
}

// RefTo names an object.
func RefTo(object map[string]any) Ref {
	return Ref{jsonvalue.TextAt(object, "apiVersion"), jsonvalue.TextAt(object, "kind"), jsonvalue.TextAt(object, "metadata", "namespace"), jsonvalue.TextAt(object, "metadata", "name")}
}

// GVK returns the kind with its version.
func (r Ref) GVK() schema.GroupVersionKind { return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind) }

func (r Ref) String() string {
	switch {
	case r.Name != "":
		return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
	case r.Namespace != "":
		return r.Kind + " in " + r.Namespace
	}
	return r.Kind
}

// Unread is a read that failed.
type Unread struct {
	What   Ref    `json:"what"`
	Reason string `json:"reason"`
}
