package builtin

import (
	"cmp"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/release"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A codec takes objects through their Go types, as a server does.
type codec struct {
	t      *mergeschema.Type
	scheme *runtime.Scheme
	// hub is the version of the storage's own objects.
	hub     schema.GroupVersion
	release *release.Release
}

// internalVersion is the hub of all but a custom resource's Scale.
var internalVersion = schema.GroupVersion{Version: runtime.APIVersionInternal}

// Decode goes through JSON, whose errors name the field.
func (c *codec) Decode(body api.Object) (runtime.Object, []string, error) {
	known, unknown := registry.Prune(c.t, body)
	versioned, err := c.unmarshal(known)
	if err != nil {
		return nil, nil, err
	}
	object, err := c.toHub(versioned)
	return object, unknown, err
}

func (c *codec) unmarshal(content api.Object) (runtime.Object, error) {
	object, err := c.scheme.New(c.t.GVK())
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(content)
	if err != nil {
		return nil, err
	}
	return object, kjson.Unmarshal(encoded, object)
}

func (c *codec) Default(merged api.Object) (runtime.Object, error) {
	versioned, err := c.fromJSON(merged)
	if err != nil {
		return nil, err
	}
	return c.toHub(versioned)
}

// fromJSON takes an object of any version, and leaves out its managedFields.
func (c *codec) fromJSON(content api.Object) (runtime.Object, error) {
	content = fieldset.WithManagedFields(content, nil)
	versioned, err := c.scheme.New(schema.FromAPIVersionAndKind(jsonvalue.TextAt(content, "apiVersion"),
		c.t.GVK().Kind))
	if err != nil {
		return nil, err
	}
	if err := gotype.FromJSON(content, versioned); err != nil {
		_, located := c.unmarshal(content)
		return nil, cmp.Or(located, err)
	}
	return versioned, nil
}

func (c *codec) toHub(versioned runtime.Object) (runtime.Object, error) {
	c.scheme.Default(versioned)
	return c.convertToHub(versioned)
}

func (c *codec) convertToHub(versioned runtime.Object) (runtime.Object, error) {
	if c.hub == internalVersion {
		return c.scheme.UnsafeConvertToVersion(versioned, runtime.InternalGroupVersioner) // Events have two groups.
	}
	return c.scheme.UnsafeConvertToVersion(versioned, c.hub)
}

// toVersioned returns an object whose top-level struct is its own.
func (c *codec) toVersioned(object runtime.Object) (runtime.Object, error) {
	if c.hub == c.t.GVK().GroupVersion() {
		object = object.DeepCopyObject()
	}
	return c.scheme.UnsafeConvertToVersion(object, c.t.GVK().GroupVersion())
}

func (c *codec) Encode(fields *storage.FieldsCache, object runtime.Object, like api.Object) (api.Object, error) {
	versioned, err := c.toVersioned(object)
	if err != nil {
		return nil, err
	}
	return c.toJSON(fields, versioned, like)
}

// toJSON leaves out the fields that the Go types have gained since the release. It takes versioned's managedFields.
func (c *codec) toJSON(fields *storage.FieldsCache, versioned runtime.Object, like api.Object) (api.Object, error) {
	var entries []metav1.ManagedFieldsEntry
	if metadata, ok := versioned.(metav1.Object); ok {
		entries = metadata.GetManagedFields()
		metadata.SetManagedFields(nil)
	}
	content, err := gotype.ToJSON(versioned, like)
	if err != nil {
		return nil, err
	}
	content, _ = registry.Prune(c.t, content)
	content = c.withNulls(content)
	managedFields, err := fields.JSON(entries)
	if managedFields != nil {
		content = jsonvalue.With(content, managedFields, "metadata", "managedFields")
	}
	return content, err
}

// withNulls puts back what a release writes as null, and the Go types have since come to omit.
func (c *codec) withNulls(content api.Object) api.Object {
	spec := jsonvalue.MapAt(content, "spec")
	if !c.release.Quirks.NullDevices || c.t.GVK().Kind != "ResourceSlice" || spec["devices"] != nil {
		return content
	}
	edit := jsonvalue.EditMap(spec)
	edit.Set("devices", nil)
	return jsonvalue.With(content, edit.Map(), "spec")
}

func (c *codec) Convert(object api.Object, apiVersion string) (api.Object, error) {
	if object["apiVersion"] == apiVersion {
		return object, nil
	}
	t, err := c.t.Sibling(apiVersion)
	if err != nil {
		return nil, err
	}
	return registry.AsideManagedFields(object, func(content api.Object) (api.Object, error) {
		versioned, err := c.fromJSON(content)
		if err != nil {
			return nil, err
		}
		hub, err := c.convertToHub(versioned)
		if err != nil {
			return nil, err
		}
		sibling := *c
		sibling.t = t
		return sibling.Encode(nil, hub, content)
	})
}

func (c *codec) Read(stored api.Object) (api.Object, error) {
	return c.Convert(stored, c.t.APIVersion())
}

// ToRecord goes through the bytes that etcd would hold: protobuf knows no empty
// lists or parts of a second, and reading fills in the defaults once more.
func (c *codec) ToRecord(
	fields *storage.FieldsCache, object runtime.Object, like api.Object,
) (*storage.Record, error) {
	versioned, err := c.toVersioned(object)
	if err != nil {
		return nil, err
	}
	read, size, err := c.throughEtcd(versioned)
	if err != nil {
		return nil, err
	}
	hub, err := c.toHub(read)
	if err != nil {
		return nil, err
	}
	record := &storage.Record{Size: size}
	record.Internal.Set(hub)
	record.Content, err = c.Encode(fields, hub, like)
	record.Reserves = storage.Reserves(record.Content)
	return record, err
}

func (c *codec) throughEtcd(versioned runtime.Object) (read runtime.Object, size int, err error) {
	type message interface {
		Marshal() ([]byte, error)
		Unmarshal([]byte) error
	}
	read, err = c.scheme.New(c.t.GVK())
	if err != nil {
		return nil, 0, err
	}
	var encoded []byte
	if c.scheme == legacyscheme.Scheme {
		encoded, err = versioned.(message).Marshal()
		return read, len(encoded), cmp.Or(err, read.(message).Unmarshal(encoded))
	}
	encoded, err = json.Marshal(versioned) // CRDs and APIServices are stored so.
	return read, len(encoded), cmp.Or(err, kjson.Unmarshal(encoded, read))
}

func (c *codec) FromRecord(fields *storage.FieldsCache, record *storage.Record) (runtime.Object, error) {
	hub, err := record.Internal.Get(func() (runtime.Object, error) {
		content := record.Content
		if t, err := c.t.Sibling(jsonvalue.TextAt(content, "apiVersion")); err == nil && record.HasNewerFields {
			content, _ = registry.Prune(t, content)
		}
		hub, err := c.Default(content)
		if err == nil {
			hub.(metav1.Object).SetManagedFields(fields.Typed(content))
		}
		return hub, err
	})
	if err != nil {
		return nil, err
	}
	fields.Learn(hub.(metav1.Object).GetManagedFields(), record.Content)
	return hub.DeepCopyObject(), nil
}
