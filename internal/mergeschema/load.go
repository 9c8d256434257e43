package mergeschema

import (
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Load reads CRDs, OpenAPI documents and structured-merge-diff schemas. Later
// documents override earlier ones. References that none of them defines are
// looked up in base, which may be nil.
func Load(base *Catalog, documents ...map[string]any) (*Catalog, error) {
	if base == nil {
		base = objectMeta()
	}
	c := newCatalog(base.Definition)
	for _, document := range documents {
		if err := c.add(document); err != nil {
			return nil, err
		}
	}
	for _, resource := range c.Resources() {
		if _, err := c.Type(resource.GVK()); err != nil {
			return nil, err
		}
	}
	return c, nil
}

// IsCRD reports whether a document is a CustomResourceDefinition.
func IsCRD(document map[string]any) bool { return document["kind"] == "CustomResourceDefinition" }

// Recognise fails for a document that is not of a sort that Load takes.
func Recognise(document map[string]any) error {
	if IsCRD(document) || document["definitions"] != nil || document["openapi"] != nil ||
		document["components"] != nil || document["types"] != nil {
		return nil
	}
	what := "the document"
	if kind := openAPISchema(document).text("kind"); kind != "" {
		what = fmt.Sprintf("kind %q", kind)
	}
	return fmt.Errorf("%s is not a CustomResourceDefinition, an OpenAPI document or a structured-merge-diff schema",
		what)
}

func (c *Catalog) add(document openAPISchema) error {
	switch {
	case IsCRD(document):
		if err := c.addCRD(document); err != nil {
			return fmt.Errorf("CustomResourceDefinition %q: %w", document.child("metadata").text("name"), err)
		}
	case document["types"] != nil:
		parsed, err := parseSMD(document)
		c.smd = append(c.smd, parsed)
		return err
	case IsPartial(document):
		c.addOpenAPI(opened(document.child("definitions")), nil)
	case document["definitions"] != nil:
		c.addOpenAPI(document.child("definitions"), document.child("paths"))
	default:
		c.addOpenAPI(document.child("components").child("schemas"), document.child("paths"))
	}
	return Recognise(document)
}

func (c *Catalog) addCRD(crd openAPISchema) error {
	if version := crd.text("apiVersion"); version != "apiextensions.k8s.io/v1" {
		return fmt.Errorf("apiVersion is %q, but servers take only apiextensions.k8s.io/v1", version)
	}
	spec := crd.child("spec")
	names, versions := spec.child("names"), spec.children("versions")
	if spec.text("group") == "" || names.text("kind") == "" || len(versions) == 0 {
		return errors.New("spec.group, spec.names.kind and spec.versions are required")
	}
	for i, version := range versions {
		source := version.child("schema").child("openAPIV3Schema")
		if version.text("name") == "" || source == nil {
			return fmt.Errorf("spec.versions[%d]: name and schema.openAPIV3Schema are required", i)
		}
		source = asResource(source, true)
		if spec["preserveUnknownFields"] == true {
			source["x-kubernetes-preserve-unknown-fields"] = true
		}
		gvk := schema.GroupVersionKind{
			Group:   spec.text("group"),
			Version: version.text("name"),
			Kind:    names.text("kind"),
		}
		resource := Resource{
			Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind,
			Plural:     names.text("plural"),
			Namespaced: spec["scope"] != "Cluster",
			Status:     version.child("subresources")["status"] != nil,
			Scale:      version.child("subresources")["scale"] != nil,
			Definition: gvk.Group + "." + gvk.Version + "." + gvk.Kind,
		}
		c.openAPI.schemas[resource.Definition] = source
		c.resources[gvk] = resource
	}
	return nil
}

// DefinedKind returns the kind that a CustomResourceDefinition defines.
func DefinedKind(crd map[string]any) schema.GroupKind {
	return schema.GroupKind{
		Group: jsonvalue.TextAt(crd, "spec", "group"),
		Kind:  jsonvalue.TextAt(crd, "spec", "names", "kind"),
	}
}

// ServedKinds returns the kind of a CustomResourceDefinition in each version that it serves.
func ServedKinds(crd map[string]any) (kinds []schema.GroupVersionKind) {
	for _, version := range jsonvalue.ListAt(crd, "spec", "versions") {
		if jsonvalue.At(version, "served") == true {
			kinds = append(kinds, DefinedKind(crd).WithVersion(jsonvalue.TextAt(version, "name")))
		}
	}
	return kinds
}
