package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/ssa-sim/ssa-sim/internal/survey"
)

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// An entry is a document with the little that must be known of it in advance.
type entry struct {
	Document   `json:"-"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name          string     `json:"name"`
		GenerateName  string     `json:"generateName"`
		Namespace     string     `json:"namespace"`
		ManagedFields []struct{} `json:"managedFields"`
		Labels        struct {
			PartOf any `json:"applyset.kubernetes.io/part-of"`
		} `json:"labels"`
		Annotations struct {
			HelmHook       any `json:"helm.sh/hook"`
			ResourcePolicy any `json:"helm.sh/resource-policy"`
		} `json:"annotations"`
	} `json:"metadata"`
	// besideRelease marks what Helm creates without making it part of the release.
	besideRelease bool
}

func readHeader(document Document) (*entry, error) {
	e := &entry{Document: document}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(document.JSON, e); err != nil {
		return nil, fmt.Errorf("%s: %w", document.Place, withoutGoTypes(err))
	}
	return e, nil
}

func (e *entry) checkName() error {
	if e.APIVersion == "" || e.Kind == "" || e.Metadata.Name == "" {
		return fmt.Errorf("%s: an object needs apiVersion, kind and metadata.name", e.Place)
	}
	return nil
}

func (e *entry) ref() survey.Ref {
	return survey.Ref{APIVersion: e.APIVersion, Kind: e.Kind, Namespace: e.Metadata.Namespace, Name: e.Metadata.Name}
}

// parameters returns the kind that the entry reads, if it is a policy.
func (e *entry) parameters() (survey.Ref, bool) {
	if !strings.HasSuffix(e.Kind, "AdmissionPolicy") {
		return survey.Ref{}, false
	}
	policy, _ := e.object() // Its header has been read, so it is JSON.
	return survey.Parameters(policy)
}

func withoutGoTypes(err error) error {
	if mistyped := (*json.UnmarshalTypeError)(nil); errors.As(err, &mistyped) {
		return fmt.Errorf("%s must not be a %s", mistyped.Field, mistyped.Value)
	}
	return err
}

// A key names an object in any version. One without a namespace counts as in "default".
type key struct {
	schema.GroupKind
	namespace, name string
}

func keyOf(kind schema.GroupKind, namespace, name string) key {
	return key{kind, cmp.Or(namespace, metav1.NamespaceDefault), name}
}

func keyFor(ref survey.Ref) key { return keyOf(ref.GVK().GroupKind(), ref.Namespace, ref.Name) }

func (e *entry) key() key {
	return keyOf(schema.FromAPIVersionAndKind(e.APIVersion, e.Kind).GroupKind(), e.Metadata.Namespace, e.Metadata.Name)
}

func (e *entry) isDefinition() bool { return e.key().GroupKind == definitionKind }

func (e *entry) tracked() bool { return len(e.Metadata.ManagedFields) > 0 }
