package custom

import (
	"cmp"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apiadmission "k8s.io/apiserver/pkg/admission"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Plain returns a kind of which only the merge schema is known. It behaves as
// a custom resource with declared defaults and no validation.
func (Maker) Plain(t *mergeschema.Type) *registry.Kind {
	gvk := t.GVK()
	resource, ok := t.Catalog().Resource(gvk)
	if !ok {
		resource = mergeschema.Resource{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespaced: true}
	}
	guess, _ := meta.UnsafeGuessKindToResource(gvk)
	resource.Plural = cmp.Or(resource.Plural, guess.Resource)
	resource.Verbs = storedVerbs
	resource.Scale = false
	k := &registry.Kind{
		Resource:   resource,
		Type:       t,
		Codec:      plainCodec{t},
		CodecFor:   func(wider *mergeschema.Type) registry.Codec { return plainCodec{wider} },
		Stored:     schema.GroupResource{Group: gvk.Group, Resource: resource.Plural},
		FieldLabel: runtime.DefaultMetaV1FieldSelectorConversion,
	}
	k.Storages = sync.OnceValues(func() (*registry.Storages, error) { return newPlainStorages(k) })
	k.Scheme = sync.OnceValue(func() apiadmission.ObjectInterfaces {
		return unstructuredScheme{kind: k, equivalents: registry.Equivalents([]*registry.Kind{k})}
	})
	return k
}

type plainCodec struct{ t *mergeschema.Type }

func (c plainCodec) Decode(body api.Object) (runtime.Object, []string, error) {
	pruned, unknown := registry.Prune(c.t, body)
	object, err := c.Default(pruned)
	return object, unknown, err
}

func (c plainCodec) Default(merged api.Object) (runtime.Object, error) {
	merged = fieldset.WithManagedFields(merged, nil)
	defaulted := jsonvalue.MapAt(c.t.Root().WithDefaults(merged))
	return api.Wrap(runtime.DeepCopyJSON(defaulted)), registry.CheckMetadata(merged)
}

func (plainCodec) Encode(_ *storage.FieldsCache, object runtime.Object, _ api.Object) (api.Object, error) {
	return runtime.DeepCopyJSON(contentOf(object)), nil
}

func (c plainCodec) Convert(object api.Object, apiVersion string) (api.Object, error) {
	if object["apiVersion"] == apiVersion {
		return object, nil
	}
	sibling, err := c.t.Sibling(apiVersion)
	if err != nil {
		// A server knows more versions than it was given here, so their managers must not be dropped.
		return nil, fmt.Errorf("version %q of %s is in use, and its schema is missing", apiVersion, c.t.GVK().Kind)
	}
	pruned, _ := registry.Prune(sibling, jsonvalue.With(object, apiVersion, "apiVersion"))
	return pruned, nil
}

func (c plainCodec) Read(stored api.Object) (api.Object, error) {
	return c.Convert(stored, c.t.APIVersion())
}

func (plainCodec) ToRecord(_ *storage.FieldsCache, object runtime.Object, _ api.Object) (*storage.Record, error) {
	return throughJSON(contentOf(object))
}

func (c plainCodec) FromRecord(_ *storage.FieldsCache, record *storage.Record) (runtime.Object, error) {
	content, err := c.Read(record.Content)
	if err != nil {
		return nil, err
	}
	return api.Wrap(runtime.DeepCopyJSON(content)), nil
}
