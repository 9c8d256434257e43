package api

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A Ref names an object or, without a name, all of a kind in a namespace or in the cluster. Dumps store it.
type Ref struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
}

// RefTo names an object.
func RefTo(object Object) Ref {
	return Ref{
		APIVersion: jsonvalue.TextAt(object, "apiVersion"),
		Kind:       jsonvalue.TextAt(object, "kind"),
		Namespace:  Metadata(object, "namespace"),
		Name:       Metadata(object, "name"),
	}
}

// NewRef names an object of a kind, or without a name a collection.
func NewRef(gvk schema.GroupVersionKind, namespace, name string) Ref {
	return Ref{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Namespace: namespace, Name: name}
}

// NamespaceRef names a Namespace.
func NamespaceRef(name string) Ref { return Ref{APIVersion: "v1", Kind: "Namespace", Name: name} }

// CRDRef names a CustomResourceDefinition, or without a name all of them.
func CRDRef(name string) Ref {
	return Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
}

// GVK returns the kind with its version.
func (r Ref) GVK() schema.GroupVersionKind { return schema.FromAPIVersionAndKind(r.APIVersion, r.Kind) }

// GroupKind returns the kind without its version.
func (r Ref) GroupKind() schema.GroupKind { return r.GVK().GroupKind() }

// IsCRD reports whether the Ref names a CustomResourceDefinition.
func (r Ref) IsCRD() bool { return r.GroupKind() == CRDRef("").GroupKind() }

// IsNamespace reports whether the Ref names a Namespace.
func (r Ref) IsNamespace() bool { return r.APIVersion == "v1" && r.Kind == "Namespace" }

// SurveyRef names the document that heads the output of ssa-sim dump.
var SurveyRef = Ref{APIVersion: "ssa-sim/v1", Kind: "Survey"}

// IsSurvey reports whether the Ref names the head of a dump, which is no object.
func (r Ref) IsSurvey() bool { return r.At("", "") == SurveyRef }

// Validate refuses a Ref that does not name one object.
func (r Ref) Validate() error {
	if r.APIVersion == "" || r.Kind == "" || r.Name == "" {
		return apierrors.NewBadRequest("an object needs apiVersion, kind and metadata.name")
	}
	return nil
}

// At returns the Ref of another object of the same kind.
func (r Ref) At(namespace, name string) Ref {
	r.Namespace = namespace
	r.Name = name
	return r
}

// Stub returns an object that has only what names it.
func (r Ref) Stub() Object {
	metadata := Object{"name": r.Name}
	if r.Namespace != "" {
		metadata["namespace"] = r.Namespace
	}
	return Object{"apiVersion": r.APIVersion, "kind": r.Kind, "metadata": metadata}
}

func (r Ref) String() string {
	r.Kind = cmp.Or(r.Kind, "object")
	switch {
	case r.Name != "":
		return r.Kind + " " + strings.TrimPrefix(r.Namespace+"/"+r.Name, "/")
	case r.Namespace != "":
		return r.Kind + " in " + r.Namespace
	}
	return r.Kind
}

// A Key names an object in any version of its kind.
type Key struct {
	Kind      schema.GroupKind
	Namespace string
	Name      string
}

// Key returns the object's key. An object without a namespace counts as in "default".
func (r Ref) Key() Key {
	return Key{r.GroupKind(), cmp.Or(r.Namespace, metav1.NamespaceDefault), r.Name}
}

// NotServed is the error for a kind, or a version of one, that a cluster does not serve. Its Status is a 404.
type NotServed struct{ Kind schema.GroupVersionKind }

func (e NotServed) Error() string {
	return fmt.Sprintf("the cluster does not serve kind %q in %q", e.Kind.Kind, e.Kind.GroupVersion())
}

// Status returns the error as an API server would send it.
func (e NotServed) Status() metav1.Status {
	return metav1.Status{
		Status:  metav1.StatusFailure,
		Code:    http.StatusNotFound,
		Reason:  metav1.StatusReasonNotFound,
		Message: e.Error(),
	}
}

// IsNotServed reports whether an error is or wraps a NotServed.
func IsNotServed(err error) bool { return errors.As(err, new(NotServed)) }

// Unread is the error for an object or a collection of which it is not known whether it exists.
type Unread struct {
	What Ref `json:"what"`
	// Reason is why the read failed. It is empty if none was tried.
	Reason string `json:"reason"`
}

func (e Unread) Error() string {
	if e.Reason == "" {
		return "the dump was not taken for it"
	}
	return "it could not be read (" + e.Reason + ")"
}

// AssumedUID is that of an object which only stands in for one that could not be read.
const AssumedUID = "ssa-sim-assumed"

// IsUnread reports whether an error is or wraps an Unread.
func IsUnread(err error) bool { return errors.As(err, new(Unread)) }

// A Query is described in package sim.
type Query struct {
	Kind          schema.GroupVersionKind
	Namespace     string
	Name          string
	LabelSelector string
	FieldSelector string
	Optional      bool
}

// Words returns the arguments that name the object to kubectl: KIND/NAME, and -n if it has a namespace.
func (r Ref) Words() []string {
	words := []string{strings.ToLower(r.GroupKind().String()) + "/" + r.Name}
	if r.Namespace != "" {
		words = append(words, "-n", r.Namespace)
	}
	return words
}
