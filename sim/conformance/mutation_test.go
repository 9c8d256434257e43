package conformance

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

var (
	mutations    = flag.Int("mutations", 10, "how many mutations of each manifest to try on the real server")
	mutationSeed = flag.Uint64("mutation-seed", 1, "the seed of the mutations")
)

// A mutator removes, empties or adds one field of a manifest.
type mutator struct {
	*rand.Rand
	catalog *mergeschema.Catalog
}

// A site is a struct within a manifest, with the schemas of its fields.
type site struct{ value, properties object }

func (m mutator) resolve(s object) object {
	if all := jsonvalue.ListAt(s, "allOf"); len(all) == 1 {
		s = jsonvalue.MapAt(all[0])
	}
	if reference := jsonvalue.TextAt(s, "$ref"); reference != "" {
		s, _ = m.catalog.Definition(reference[strings.LastIndex(reference, "/")+1:])
	}
	return s
}

func (m mutator) sites(value any, s object) (found []site) {
	s = m.resolve(s)
	for _, item := range jsonvalue.ListAt(value) {
		found = append(found, m.sites(item, jsonvalue.MapAt(s, "items"))...)
	}
	fields := jsonvalue.MapAt(value)
	properties := maps.Clone(jsonvalue.MapAt(s, "properties"))
	if fields == nil || properties == nil {
		return found
	}
	delete(properties, "metadata")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		found = append(found, m.sites(fields[name], jsonvalue.MapAt(properties, name))...)
	}
	return append(found, site{fields, properties})
}

func (m mutator) sample(s object, zero bool, depth int) any {
	if allowed := jsonvalue.ListAt(s, "enum"); allowed != nil && !zero {
		return allowed[m.IntN(len(allowed))]
	}
	s = m.resolve(s)
	switch {
	case zero:
		return map[any]any{
			"array":   []any{},
			"object":  object{},
			"boolean": false,
			"integer": int64(0),
			"string":  "",
		}[s["type"]]
	case s["type"] == "array":
		return []any{m.sample(jsonvalue.MapAt(s, "items"), false, depth+1)}
	case s["additionalProperties"] != nil:
		return object{"cpu": m.sample(jsonvalue.MapAt(s, "additionalProperties"), false, depth+1)}
	case s["type"] == "object":
		out := object{}
		for _, name := range slices.Sorted(maps.Keys(jsonvalue.MapAt(s, "properties"))) {
			if slices.Contains(jsonvalue.ListAt(s, "required"), any(name)) || depth < 2 && m.IntN(4) == 0 {
				out[name] = m.sample(jsonvalue.MapAt(s, "properties", name), false, depth+1)
			}
		}
		return out
	case s["type"] == "boolean":
		return true
	case s["format"] == "date-time":
		return "2026-01-02T03:04:05Z"
	case s["type"] == "string":
		return "abcd"
	}
	return int64(1 + m.IntN(3))
}

func (m mutator) mutate(original object) object {
	mutated := runtime.DeepCopyJSON(original)
	resource, _ := m.catalog.Resource(api.Wrap(original).GroupVersionKind())
	for range 1 + m.IntN(2) {
		sites := m.sites(mutated, object{"$ref": resource.Definition})
		at, choice := sites[m.IntN(len(sites))], m.IntN(6)
		names := slices.Sorted(maps.Keys(at.properties))
		present := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return at.value[name] == nil })
		if choice < 2 && len(present) > 0 {
			names = present
		}
		name := names[m.IntN(len(names))]
		switch {
		case at.value["apiVersion"] == original["apiVersion"] && (name == "apiVersion" || name == "kind"):
		case choice == 0:
			delete(at.value, name)
		default:
			at.value[name] = m.sample(jsonvalue.MapAt(at.properties, name), choice < 3, 0)
		}
	}
	return mutated
}

func steps(requests ...sim.Request) *scenario.Scenario {
	s := &scenario.Scenario{}
	for _, request := range requests {
		s.Steps = append(s.Steps, scenario.Step{Requests: []sim.Request{request}})
	}
	return s
}

// The simulator must accept and refuse just what a server does, and give the same objects and warnings.
func TestMutatedManifestsOnARealServer(t *testing.T) {
	config := testcluster.Config(t)
	m := mutator{rand.New(rand.NewPCG(*mutationSeed, 0)), catalogOf(t, testcluster.Version())}
	compared, known := 0, 0
	for _, original := range manifestsServedBy(t, testcluster.Version()) {
		for i := range *mutations {
			mutated := m.mutate(original)
			apply := func(manager string, o object) sim.Request {
				return sim.Request{Verb: sim.Apply, Manager: manager, Object: api.Wrap(o)}
			}
			s := [...]*scenario.Scenario{
				steps(apply("a", mutated), apply("a", mutated), apply("b", original)),
				steps(apply("a", original), apply("a", mutated), apply("a", original)),
				steps(sim.Request{
					Verb:    sim.Create,
					Manager: "c",
					Object:  api.Wrap(mutated),
				}, apply("a", original), sim.Request{Verb: sim.Update, Manager: "c", Object: api.Wrap(mutated)}),
			}[i%3]
			if raced[jsonvalue.TextAt(original, "kind")] {
				s.Steps = s.Steps[:1]
			}
			found, err := Compare(t.Context(), config, s)
			require.NoError(t, err)
			compared++
			changing := fmt.Sprintf("%s, sequence %d, changing %.400s", original["kind"], i%3,
				strings.Join(essence.Differences("", original, mutated), "; "))
			if found != nil && areExplained(t, changing, found) {
				known++
			}
		}
	}
	t.Logf("%d sequences, of which %d differ in a way that docs/fidelity.md explains", compared, known)
}

// areExplained judges every difference of the first step that has any. The later steps start from different objects.
func areExplained(t *testing.T, changing string, found []Difference) bool {
	all := true
	for _, difference := range found {
		report := fmt.Sprintf("%s: %v", changing, difference)
		explains := func(pattern *regexp.Regexp) bool { return pattern.MatchString(report) }
		if difference.Step == found[0].Step && !slices.ContainsFunc(explained, explains) {
			t.Error(report)
			all = false
		}
	}
	return all
}

// explained matches the reports of the differences under "Known differences" in docs/fidelity.md.
var explained = []*regexp.Regexp{
	regexp.MustCompile(`^StorageClass.*\n.*want rejected, got unchanged.*updates to parameters are forbidden`),
	regexp.MustCompile(`^ResourceClaim.*\n.*(\.tolerations: want .*, got "\(absent\)"|want rejected, ` +
		`got created.*\.tolerations\[)`),
	regexp.MustCompile(`^ResourceSlice.*got \[\]: step 1:\n.*f:spec\.f:devices: want \{\}, got "\(absent\)"$`),
	regexp.MustCompile(`^ResourceSlice.*\.nodeAllocatableResourceMappings: .*step 3:\n.*generation: want 2, got 1`),
	regexp.MustCompile(`^DeviceTaintRule.*\n.*generation: .*\n.*\.outcome: .*"(configured|unchanged)"$`),
	regexp.MustCompile(`^Pod,.*"qosClass".*\n.*\.status\.qosClass: want`),
}

// raced has the kinds whose status a controller inside the API server writes at once.
var raced = map[string]bool{"APIService": true, "FlowSchema": true}
