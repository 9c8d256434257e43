package conformance

import (
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	smdmerge "sigs.k8s.io/structured-merge-diff/v4/merge"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
)

// The properties are seeded, so that a run repeats. The flags of package rapid override this.
func init() {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "400", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			os.Exit(2)
		}
	}
}

// fuzz draws a property's choices from the fuzzer's bytes. A sequence needs many, so the seeds are long.
func fuzz(f *testing.F, property func(*rapid.T)) {
	for seed := range byte(8) {
		choices := make([]byte, 1<<15)
		_, _ = rand.NewChaCha8([32]byte{seed}).Read(choices) // It never fails.
		f.Add(choices)
	}
	f.Fuzz(rapid.MakeFuzz(property))
}

// A write is one step of a sequence.
type write struct {
	Manager       string
	Update, Force bool
	Object        object
}

func (w write) by(t *typed.Type, live object) (object, error) {
	return w.byOptions(t, live, merge.Options{})
}

func (w write) byOptions(t *typed.Type, live object, options merge.Options) (object, error) {
	verb := merge.Apply
	if w.Update {
		verb = merge.Update
	}
	options.Manager = w.Manager
	options.Force = w.Force
	return unwrap(verb(t, wrap(live), wrap(w.Object), options))
}

func (w write) byFieldManager(e *engines, live object) (object, error) {
	if w.Update {
		return e.stockUpdate(live, w.Object, w.Manager)
	}
	return e.stockApply(live, w.Object, w.Manager, w.Force)
}

// outcome is what two engines must agree on. Only a conflict's wording is fixed.
func outcome(result object, err error) object {
	switch {
	case apierrors.IsConflict(err):
		status := api.StatusOf(err)
		return object{"outcome": "conflict", "code": int64(status.Code), "conflict": essence.OfConflict(status)}
	case err != nil:
		return object{"outcome": "refused"}
	}
	return essence.Of(result, "")
}

// checkAgainstFieldManager returns the next live object.
func checkAgainstFieldManager(t require.TestingT, e *engines, live object, w write) object {
	liveCopy := runtime.DeepCopyJSON(live)
	objectCopy := runtime.DeepCopyJSON(w.Object)
	ours, err := w.byOptions(e.ours, live, e.options)
	require.Equal(t, []object{liveCopy, objectCopy}, []object{live, w.Object}, "the inputs changed")
	theirs, stockErr := write{w.Manager, w.Update, w.Force, objectCopy}.byFieldManager(e, liveCopy)
	require.Empty(t, essence.Differences("", outcome(theirs, stockErr), outcome(ours, err)),
		"live: %s\nwrite: %s\nerrors: %v | %v", mustEncode(live), mustEncode(w), stockErr, err)
	if err != nil {
		return live
	}
	return ours
}

func checkAgainstUpdater(t require.TestingT, u *updater, live object, w write) {
	content, managers, stockErr := u.write(runtime.DeepCopyJSON(live), runtime.DeepCopyJSON(w.Object), w.Manager,
		!w.Update, w.Force)
	ours, err := w.by(u.ours, live)
	if conflicts := (smdmerge.Conflicts{}); errors.As(stockErr, &conflicts) {
		var refusal *merge.ConflictError
		require.ErrorAs(t, err, &refusal)
		var got smdmerge.Conflicts
		for _, c := range refusal.Conflicts {
			got = append(got, smdmerge.Conflict{Manager: string(c.Operation) + "/" + c.Manager, Path: c.Path})
		}
		require.Equal(t, conflicts.Error(), got.Error())
		return
	}
	require.Equal(t, stockErr == nil, err == nil, "errors: %v | %v", stockErr, err)
	if err == nil {
		got, err := managersOf(ours)
		require.NoError(t, err)
		require.Empty(t, essence.Differences("", content, fieldset.WithManagedFields(ours, nil)))
		require.True(t, managers.Equals(got), "want %v\ngot %v", managers, got)
	}
}

func (g generator) write(specSchema, live object) write {
	w := write{
		Manager: pick(g, "one", "two", "three"),
		Update:  g.oneIn(4),
		Force:   g.oneIn(2),
		Object:  g.thing(specSchema),
	}
	spec := jsonvalue.MapAt(live, "spec")
	if spec != nil && g.oneIn(2) { // Change one part, and so keep or share the rest.
		name := pick(g, fieldNames[:2]...)
		w.Object = jsonvalue.With(w.Object, jsonvalue.With(spec, jsonvalue.At(w.Object, "spec", name), name), "spec")
	}
	return w
}

func TestMergeAgreesWithFieldManager(t *testing.T) { rapid.Check(t, agreesWithFieldManager) }

func FuzzMergeAgreesWithFieldManager(f *testing.F) { fuzz(f, agreesWithFieldManager) }

func agreesWithFieldManager(t *rapid.T) {
	g := generator{T: t}
	specSchema := g.structSchema(3)
	e := thingEngines(t, specSchema)
	t.Logf("schema: %s", mustEncode(specSchema))
	versions := []*engines{e, e.inVersion(t, thingKind.GroupKind().WithVersion("v2"))}[:pick(g, 1, 1, 2)]
	var live object
	for range rapid.IntRange(1, 10).Draw(t, "steps") {
		w, e := g.write(specSchema, live), pick(g, versions...)
		w.Object["apiVersion"] = e.gvk.GroupVersion().String()
		if live != nil {
			live = jsonvalue.With(live, w.Object["apiVersion"], "apiVersion")
		}
		live = checkAgainstFieldManager(t, e, live, w)
	}
}

// A CRD may change while its objects live, and their ownership is then reconciled.
func TestMergeAgreesWithFieldManagerAcrossSchemaChanges(t *testing.T) {
	rapid.Check(t, agreesAcrossSchemaChanges)
}

func FuzzMergeAgreesWithFieldManagerAcrossSchemaChanges(f *testing.F) {
	fuzz(f, agreesAcrossSchemaChanges)
}

func agreesAcrossSchemaChanges(t *rapid.T) {
	g := generator{T: t}
	specSchema := g.structSchema(3)
	var live object
	for range 2 {
		e := thingEngines(t, specSchema)
		t.Logf("schema: %s", mustEncode(specSchema))
		for range rapid.IntRange(1, 4).Draw(t, "steps") {
			live = checkAgainstFieldManager(t, e, live, g.write(specSchema, live))
		}
		specSchema = runtime.DeepCopyJSON(specSchema)
		for _, name := range fieldNames[:2] {
			g.flipAtomicity(jsonvalue.MapAt(specSchema, "properties", name))
		}
	}
}

func (g generator) flipAtomicity(schema object) {
	switch {
	case schema == nil:
	case g.oneIn(2):
		g.flipAtomicity(jsonvalue.MapAt(schema, "properties", "a"))
		g.flipAtomicity(jsonvalue.MapAt(schema, "items", "properties", "a"))
	case schema["x-kubernetes-map-type"] != nil:
		delete(schema, "x-kubernetes-map-type")
	case schema["type"] == "object":
		schema["x-kubernetes-map-type"] = "atomic"
	case schema["type"] == "array":
		delete(schema, "x-kubernetes-list-type")
		delete(schema, "x-kubernetes-list-map-keys")
	}
}

// This also loads the schema in structured-merge-diff's own language. Version 4
// differs from what servers run on nulls and on partial keys, so its values are tidy.
func TestMergeAgreesWithStructuredMergeDiff(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := generator{T: t, tidy: true}
		specSchema := g.structSchema(3)
		u := thingEngines(t, specSchema).updater(t)
		text, _ := u.smdSchema(t)
		schemas, err := typed.Load(text)
		require.NoError(t, err)
		u.ours, err = schemas.Type(thingKind)
		require.NoError(t, err)
		var live object
		for range rapid.IntRange(1, 10).Draw(t, "steps") {
			w := g.write(specSchema, live)
			if live == nil || jsonvalue.At(live, "metadata", "managedFields") != nil {
				// It knows no before-first-apply.
				checkAgainstUpdater(t, u, live, w)
			}
			live = checkAgainstFieldManager(t, u.engines, live, w)
		}
	})
}
