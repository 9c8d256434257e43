// Package applyset knows the labels and annotations by which kubectl tracks a
// set of applied objects under a parent, so that it can prune them.
package applyset

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
)

const (
	// Manager is the field manager of a parent.
	Manager = managers.KubectlApplySet
	// PartOfLabel gives a member its parent's ID.
	PartOfLabel = prefix + "part-of"

	prefix          = "applyset.kubernetes.io/"
	idLabel         = prefix + "id"
	parentTypeLabel = prefix + "is-parent-type"
	toolingKey      = prefix + "tooling"
	kindsKey        = prefix + "contains-group-kinds"
	resourcesKey    = prefix + "contains-group-resources"
	namespacesKey   = prefix + "additional-namespaces"
	// kubectl works only with sets that say they are its own.
	tooling = "kubectl/v1.34.3"
)

// ErrUnknownResource is wrapped by the error for a parent of a kind that is not served.
var ErrUnknownResource = errors.New("unknown resource")

// Parent is the object that a set is recorded in.
type Parent struct {
	ref api.Ref
	// CRD is the name of the parent's CustomResourceDefinition, and empty for a Secret or a ConfigMap.
	CRD       string
	resources []metav1.APIResource
}

// Ref names the parent.
func (p Parent) Ref() api.Ref { return p.ref }

// findResource returns the resource that a user names as kubectl lets them:
// by plural, kind or short name, with or without its group.
func findResource(resources []metav1.APIResource, name string) (metav1.APIResource, bool) {
	name, group, qualified := strings.Cut(strings.ToLower(name), ".")
	i := slices.IndexFunc(resources, func(r metav1.APIResource) bool {
		named := slices.Contains(append([]string{
			r.Name, r.SingularName, strings.ToLower(r.Kind),
		}, r.ShortNames...), name)
		return named && (!qualified || group == r.Group || group == r.Version+"."+r.Group)
	})
	if i < 0 {
		return metav1.APIResource{}, false
	}
	return resources[i], true
}

// split divides [RESOURCE/]NAME. The resource is secrets if none is given.
func split(reference string) (resource, name string) {
	if resource, name, ok := strings.Cut(reference, "/"); ok {
		return resource, name
	}
	return "secrets", reference
}

// Find returns the parent that [RESOURCE/]NAME names, among the served resources.
func Find(reference, in string, resources []metav1.APIResource) (Parent, error) {
	resourceName, name := split(reference)
	if name == "" || strings.Contains(name, "/") {
		return Parent{}, fmt.Errorf("ApplySet %q: want [RESOURCE/]NAME", reference)
	}
	resource, found := findResource(resources, resourceName)
	if !found {
		return Parent{}, fmt.Errorf("ApplySet %q: %w %q: a custom resource needs its CustomResourceDefinition",
			reference, ErrUnknownResource, resourceName)
	}
	isCustom := strings.Contains(resource.Group, ".")
	isCore := resource.Group == "" && (resource.Kind == "Secret" || resource.Kind == "ConfigMap")
	if !isCustom && !isCore {
		return Parent{}, fmt.Errorf(
			"ApplySet %q: a parent must be a Secret, a ConfigMap or a custom resource", reference)
	}
	gvk := schema.GroupVersionKind{Group: resource.Group, Version: resource.Version, Kind: resource.Kind}
	p := Parent{ref: api.NewRef(gvk, api.NamespaceOr(in, "", resource.Namespaced), name), resources: resources}
	if isCustom {
		p.CRD = resource.Name + "." + resource.Group
	}
	return p, nil
}

// ID returns the set's identifier, a hash of the parent's name.
func (p Parent) ID() string {
	parts := []string{p.ref.Name, p.ref.Namespace, p.ref.Kind, p.ref.GVK().Group}
	hash := sha256.Sum256([]byte(strings.Join(parts, ".")))
	return "applyset-" + base64.RawURLEncoding.EncodeToString(hash[:]) + "-v1"
}

// CheckInput refuses a manifest that has the members' label already.
func CheckInput(config api.Object) error {
	if jsonvalue.At(config, "metadata", "labels", PartOfLabel) != nil {
		return fmt.Errorf("the label %s is already set in the input", PartOfLabel)
	}
	return nil
}

// AddMember returns an object with the label that makes it a member.
func (p Parent) AddMember(config api.Object) api.Object {
	return jsonvalue.With(config, p.ID(), "metadata", "labels", PartOfLabel)
}

// Contents say where a set's members may be. The zero value is empty.
type Contents struct{ kinds, namespaces sets.Set[string] }

// Add makes room for an object. The namespace is empty for a kind that has none.
func (c *Contents) Add(kind schema.GroupKind, namespace string) {
	if c.kinds == nil {
		c.kinds = sets.New[string]()
		c.namespaces = sets.New[string]()
	}
	c.kinds.Insert(kind.String())
	c.namespaces.Insert(namespace)
}

// Union returns the contents that have room for all that either has.
func (c Contents) Union(other Contents) Contents {
	return Contents{c.kinds.Union(other.kinds), c.namespaces.Union(other.namespaces)}
}

// Kinds returns the kinds in order.
func (c Contents) Kinds() (kinds []schema.GroupKind) {
	for _, kind := range sets.List(c.kinds) {
		kinds = append(kinds, schema.ParseGroupKind(kind))
	}
	return kinds
}

// Namespaces returns, in order, those in which the parent's members are looked for.
func (p Parent) Namespaces(c Contents) []string {
	return sets.List(c.namespaces.Clone().Insert(p.ref.Namespace).Delete(""))
}

// Manifest returns what to apply to the parent, which may not exist yet.
func (p Parent) Manifest(c Contents, live api.Object) api.Object {
	annotations := api.Object{
		toolingKey:    cmp.Or(jsonvalue.TextAt(live, "metadata", "annotations", toolingKey), tooling),
		kindsKey:      strings.Join(sets.List(c.kinds), ","),
		namespacesKey: strings.Join(sets.List(c.namespaces.Clone().Delete("", p.ref.Namespace)), ","),
	}
	config := jsonvalue.With(p.ref.Stub(), annotations, "metadata", "annotations")
	return jsonvalue.With(config, p.ID(), "metadata", "labels", idLabel)
}

// CheckType refuses a CRD that does not allow its objects to be parents.
func (p Parent) CheckType(crd api.Object) error {
	if p.CRD != "" && jsonvalue.At(crd, "metadata", "labels", parentTypeLabel) == nil {
		return fmt.Errorf(`the CustomResourceDefinition %s must have the label %s, such as with the value "true"`,
			p.CRD, parentTypeLabel)
	}
	return nil
}

// Read returns what a live parent records. Its error joins all the parent's faults.
func (p Parent) Read(live api.Object) (Contents, error) {
	if live == nil {
		return Contents{}, nil
	}
	annotations := jsonvalue.MapAt(live, "metadata", "annotations")
	contents, err := p.readContents(annotations)
	return contents, errors.Join(checkTooling(annotations), p.checkID(live), err)
}

func checkTooling(annotations map[string]any) error {
	tool := jsonvalue.TextAt(annotations, toolingKey)
	if tool == "" {
		return fmt.Errorf("the annotation %s is missing: want %q", toolingKey, tooling)
	}
	if tool != "kubectl" && !strings.HasPrefix(tool, "kubectl/") {
		return fmt.Errorf("the annotation %s is %q: the set is managed by a tool other than kubectl", toolingKey, tool)
	}
	return nil
}

func (p Parent) checkID(live api.Object) error {
	id := jsonvalue.TextAt(live, "metadata", "labels", idLabel)
	if id == "" {
		return fmt.Errorf("the label %s is missing: want %q", idLabel, p.ID())
	}
	if id != p.ID() {
		return fmt.Errorf("the label %s is %q: want %q", idLabel, id, p.ID())
	}
	return nil
}

// readContents also takes the annotation of resources, which kubectl wrote before that of kinds.
func (p Parent) readContents(annotations map[string]any) (Contents, error) {
	list := func(key string) sets.Set[string] {
		return sets.New(strings.Split(jsonvalue.TextAt(annotations, key), ",")...).Delete("")
	}
	contents := Contents{list(kindsKey), list(namespacesKey)}
	if annotations[kindsKey] != nil {
		return contents, nil
	}
	if annotations[resourcesKey] == nil {
		return contents, fmt.Errorf("the annotation %s is missing: it may be empty", kindsKey)
	}
	var faults []error
	for _, name := range sets.List(list(resourcesKey)) {
		if resource, ok := findResource(p.resources, name); ok {
			contents.Add(schema.GroupKind{Group: resource.Group, Kind: resource.Kind}, "")
		} else {
			faults = append(faults, fmt.Errorf("the annotation %s names the unknown resource %q", resourcesKey, name))
		}
	}
	return contents, errors.Join(faults...)
}

// ErrNoMembers refuses what is more likely a failed render than a wish to prune everything.
var ErrNoMembers = errors.New("there are no objects to apply, so the ApplySet would prune all its members")

// CheckMember refuses a live object that is in another set, which would prune it, or lose track of it.
func (p Parent) CheckMember(live api.Object) error {
	partOf := jsonvalue.At(live, "metadata", "labels", PartOfLabel)
	if partOf == nil || partOf == p.ID() {
		return nil
	}
	return fmt.Errorf("it belongs to the ApplySet %v, and the parent %v has the ID %s: "+
		"check -n and --applyset, or remove the label %s to move it", partOf, p.ref, p.ID(), PartOfLabel)
}
