package conformance

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/stretchr/testify/require"
	smdyaml "go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
	smdmerge "sigs.k8s.io/structured-merge-diff/v4/merge"
	smdtyped "sigs.k8s.io/structured-merge-diff/v4/typed"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

type object = map[string]any

// engines are our merge and its two peers, set up for one kind.
type engines struct {
	gvk          schema.GroupVersionKind
	ours         *typed.Type
	fieldManager *managedfields.FieldManager
	converter    managedfields.TypeConverter
	// options tell our merge what fieldManager was made with.
	options merge.Options
}

const objectMetaName = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

var thingKind = schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Thing"}

func builtinDefinitions(names ...string) map[string]object {
	return mergeschema.Closure(names, (*mergeschema.Catalog)(builtin.Schemas()).Definition)
}

// thingEngines are for a kind, in versions v1 and v2, whose spec has the given schema.
func thingEngines(t require.TestingT, specSchema object, more ...object) *engines {
	return versionedEngines(t, specSchema, specSchema, more...)
}

func versionedEngines(t require.TestingT, v1, v2 object, more ...object) *engines {
	definitions := builtinDefinitions(objectMetaName)
	for version, specSchema := range map[string]object{"v1": v1, "v2": v2} {
		definitions["com.example."+version+".Thing"] = object{
			"type": "object",
			"x-kubernetes-group-version-kind": []any{
				object{"group": thingKind.Group, "version": version, "kind": thingKind.Kind},
			},
			"properties": object{
				"apiVersion": object{"type": "string"}, "kind": object{"type": "string"},
				"metadata": object{"$ref": "#/components/schemas/" + objectMetaName}, "spec": specSchema,
			},
		}
	}
	for _, named := range more {
		for name := range named {
			definitions[name] = jsonvalue.MapAt(named, name)
		}
	}
	return newEngines(t, thingKind, definitions)
}

func newEngines(t require.TestingT, gvk schema.GroupVersionKind, definitions map[string]object) *engines {
	schemas, err := typed.Load(mustEncode(object{"openapi": "3.0.0", "components": object{"schemas": definitions}}))
	require.NoError(t, err)
	models := map[string]*spec.Schema{}
	for name, definition := range definitions {
		models[name] = &spec.Schema{}
		require.NoError(t, models[name].UnmarshalJSON(mustEncode(definition)))
	}
	converter, err := managedfields.NewTypeConverter(models, false)
	require.NoError(t, err)
	e := &engines{converter: converter}
	e.ours, err = schemas.Type(gvk)
	require.NoError(t, err)
	return e.inVersion(t, gvk)
}

func (e *engines) inVersion(t require.TestingT, gvk schema.GroupVersionKind) *engines {
	sibling, err := (*mergeschema.Type)(e.ours).Sibling(gvk.GroupVersion().String())
	require.NoError(t, err)
	fieldManager, err := managedfields.NewDefaultFieldManager(e.converter, bareScheme{}, bareScheme{}, bareScheme{},
		gvk, gvk.GroupVersion(), "", nil)
	require.NoError(t, err)
	return &engines{gvk: gvk, ours: (*typed.Type)(sibling), fieldManager: fieldManager, converter: e.converter}
}

// bareScheme has no defaults, and converts by changing apiVersion.
type bareScheme struct{ runtime.ObjectConvertor }

func (bareScheme) Default(runtime.Object) {}

func (bareScheme) New(gvk schema.GroupVersionKind) (runtime.Object, error) {
	empty := &unstructured.Unstructured{}
	empty.SetGroupVersionKind(gvk)
	return empty, nil
}

func (bareScheme) ConvertToVersion(in runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	from := in.GetObjectKind().GroupVersionKind()
	to, _ := target.KindForGroupVersionKinds([]schema.GroupVersionKind{from})
	if to == from {
		return in, nil
	}
	return wrap(jsonvalue.With(in.(*unstructured.Unstructured).Object, to.GroupVersion().String(), "apiVersion")), nil
}

func wrap(o object) *unstructured.Unstructured {
	if o == nil {
		return nil
	}
	return &unstructured.Unstructured{Object: o}
}

func unwrap(o runtime.Object, err error) (object, error) {
	if err != nil {
		return nil, err
	}
	return o.(*unstructured.Unstructured).Object, nil
}

// ownMetadata returns an object whose metadata the FieldManager may write to. A nil one is empty.
func (e *engines) ownMetadata(o object) *unstructured.Unstructured {
	if o == nil && e.options.Empty != nil {
		return e.options.Empty.DeepCopy()
	}
	if o == nil {
		return wrap(object{"apiVersion": e.gvk.GroupVersion().String(), "kind": e.gvk.Kind})
	}
	return wrap(jsonvalue.With(o, maps.Clone(jsonvalue.MapAt(o, "metadata")), "metadata"))
}

func (e *engines) stockApply(live, config object, manager string, force bool) (object, error) {
	return unwrap(e.fieldManager.Apply(e.ownMetadata(live), e.ownMetadata(config), manager, force))
}

func (e *engines) stockUpdate(live, updated object, manager string) (object, error) {
	return unwrap(e.fieldManager.Update(e.ownMetadata(live), e.ownMetadata(updated), manager))
}

// smdSchema returns the kind in structured-merge-diff's schema language, as apimachinery translates it.
func (e *engines) smdSchema(t require.TestingT) (text []byte, typeName string) {
	empty, err := e.converter.ObjectToTyped(e.ownMetadata(nil))
	require.NoError(t, err)
	text, err = smdyaml.Marshal(empty.Schema())
	require.NoError(t, err)
	return text, *empty.TypeRef().NamedType
}

// An updater is structured-merge-diff v4, taking and giving objects with managedFields.
type updater struct {
	*engines
	parser smdtyped.ParseableType
}

func (e *engines) updater(t require.TestingT) *updater {
	text, name := e.smdSchema(t)
	parser := &smdtyped.Parser{}
	require.NoError(t, smdyaml.Unmarshal(text, &parser.Schema))
	return &updater{e, parser.Type(name)}
}

func (*updater) Convert(in *smdtyped.TypedValue, _ fieldpath.APIVersion) (*smdtyped.TypedValue, error) {
	return in, nil
}

func (*updater) IsMissingVersionError(error) bool { return false }

// managersOf keys an object's sets by operation and manager.
func managersOf(o object) (fieldpath.ManagedFields, error) {
	managers := fieldpath.ManagedFields{}
	for _, entry := range jsonvalue.ListAt(o, "metadata", "managedFields") {
		set := &fieldpath.Set{}
		if err := set.FromJSON(strings.NewReader(string(mustEncode(jsonvalue.At(entry, "fieldsV1"))))); err != nil {
			return nil, err
		}
		operation := jsonvalue.TextAt(entry, "operation")
		managers[operation+"/"+jsonvalue.TextAt(entry, "manager")] = fieldpath.NewVersionedSet(set,
			fieldpath.APIVersion(jsonvalue.TextAt(entry, "apiVersion")), operation == "Apply")
	}
	return managers, nil
}

var neverOwned = fieldpath.NewSet(fieldpath.MakePathOrDie("apiVersion"), fieldpath.MakePathOrDie("kind"),
	fieldpath.MakePathOrDie("metadata"),
	fieldpath.MakePathOrDie("metadata", "name"), fieldpath.MakePathOrDie("metadata", "namespace"))

// write returns the resulting content and sets of an apply or an update.
func (u *updater) write(
	live, config object, manager string, apply, force bool,
) (object, fieldpath.ManagedFields, error) {
	managers, err := managersOf(live)
	content := fieldset.WithManagedFields(u.ownMetadata(live).Object, nil)
	before, liveErr := u.parser.FromUnstructured(content, smdtyped.AllowDuplicates)
	var options []smdtyped.ValidationOptions
	if !apply {
		options = append(options, smdtyped.AllowDuplicates)
	}
	after, configErr := u.parser.FromUnstructured(fieldset.WithManagedFields(config, nil), options...)
	err = errors.Join(err, liveErr, configErr)
	if err != nil {
		return nil, nil, err
	}
	engine := (&smdmerge.UpdaterBuilder{Converter: u}).BuildUpdater()
	version := fieldpath.APIVersion(u.gvk.GroupVersion().String())
	if apply {
		after, managers, err = engine.Apply(before, after, version, managers, "Apply/"+manager, force)
	} else {
		after, managers, err = engine.Update(before, after, version, managers, "Update/"+manager)
	}
	if err == nil && after != nil {
		content = jsonvalue.MapAt(after.AsValue().Unstructured())
	}
	for name, owned := range managers {
		managers[name] = fieldpath.NewVersionedSet(owned.Set().Difference(neverOwned), owned.APIVersion(),
			owned.Applied())
		if managers[name].Set().Empty() {
			delete(managers, name)
		}
	}
	return content, managers, err
}

func mustEncode(value any) []byte {
	text, _ := json.Marshal(value) // It is a JSON value.
	return text
}
