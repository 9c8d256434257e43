package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
)

// ErrNoOwners is wrapped by the error for live objects of which none has managedFields.
var ErrNoOwners = errors.New("no managedFields, so conflicts cannot be found: take the dump with kubectl get --show-managed-fields")

var definitionKind = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}

// An entry is a document with the little that must be known of it in advance.
type entry struct {
	Document   `json:"-"`
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name          string     `json:"name"`
		Namespace     string     `json:"namespace"`
		ManagedFields []struct{} `json:"managedFields"`
		Labels        struct {
			PartOf any `json:"applyset.kubernetes.io/part-of"`
		} `json:"labels"`
		Annotations struct {
			HelmHook any `json:"helm.sh/hook"`
		} `json:"annotations"`
	} `json:"metadata"`
}

func readHeader(document Document) (*entry, error) {
	e := &entry{Document: document}
	switch err := kjson.UnmarshalCaseSensitivePreserveInts(document.JSON, e); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", document.Place, withoutGoTypes(err))
	case e.APIVersion == "" || e.Kind == "" || e.Metadata.Name == "":
		return nil, fmt.Errorf("%s: an object needs apiVersion, kind and metadata.name", document.Place)
	}
	return e, nil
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

func (e *entry) key() key {
	return keyOf(schema.FromAPIVersionAndKind(e.APIVersion, e.Kind).GroupKind(), e.Metadata.Namespace, e.Metadata.Name)
}

func (e *entry) isDefinition() bool { return e.key().GroupKind == definitionKind }

func (e *entry) tracked() bool { return len(e.Metadata.ManagedFields) > 0 }

// A dump is the live objects. Of one that is there twice, the later counts.
type dump struct {
	entries []*entry
	objects map[key]*entry
}

func readDump(documents []Document, untracked bool) (*dump, error) {
	entries, err := parallel.Map(documents, readHeader)
	if err != nil {
		return nil, err
	}
	if !untracked && len(entries) > 0 && !slices.ContainsFunc(entries, (*entry).tracked) {
		return nil, fmt.Errorf("%s: the live objects have %w", entries[0].Place, ErrNoOwners)
	}
	d := &dump{objects: make(map[key]*entry, len(entries))}
	for _, e := range entries {
		d.objects[e.key()] = e
	}
	d.entries = slices.DeleteFunc(entries, func(e *entry) bool { return d.objects[e.key()] != e })
	return d, nil
}

// definitionsFor returns the dump's CRDs that the inputs need or change. The
// rest, which may be hundreds, are not worth compiling unless all are asked for.
func (d *dump) definitionsFor(inputs []*entry, all bool) (needed []*entry) {
	kinds, keys := map[schema.GroupKind]bool{}, map[key]bool{}
	for _, input := range inputs {
		kinds[input.key().GroupKind], keys[input.key()] = true, true
	}
	for _, e := range d.entries {
		if !e.isDefinition() {
			continue
		}
		crd, _ := e.object() // Its header has been read, so it is JSON.
		if all || keys[e.key()] || kinds[mergeschema.DefinedKind(crd)] {
			needed = append(needed, e)
		}
	}
	return needed
}

// strangers finds the signs of a wrong namespace or a wrong dump, either of which
// would plan every object as new and so find no conflict. fromCluster is set if the
// dump was read for just these inputs.
func (d *dump) strangers(inputs []*entry, fromCluster bool) map[*entry]string {
	elsewhere, planned := map[key]string{}, map[key]bool{}
	for _, input := range inputs {
		planned[input.key()] = true
	}
	for _, e := range d.entries {
		if !planned[e.key()] {
			elsewhere[keyOf(e.key().GroupKind, "", e.Metadata.Name)] = e.key().namespace
		}
	}
	warnings, found := map[*entry]string{}, false
	for _, input := range inputs {
		if d.objects[input.key()] != nil {
			found = true
		} else if other := elsewhere[keyOf(input.key().GroupKind, "", input.Metadata.Name)]; other != "" {
			warnings[input] = fmt.Sprintf("it is planned as new, but the dump has an object of this kind and name in the namespace %q: is -n missing?", other)
		}
	}
	if !found && !fromCluster && len(warnings) == 0 && len(inputs) > 0 && len(d.entries) > 0 {
		warnings[inputs[0]] = "the dump has none of the objects, so all are planned as new: is it the right one?"
	}
	return warnings
}
