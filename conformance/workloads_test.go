package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

// A workload is one request against one live object.
type workload struct {
	name string
	*engines
	live object
	write
}

// after returns the object that the FieldManager makes of some writes.
func (e *engines) after(t testing.TB, live object, writes ...write) object {
	for _, w := range writes {
		var err error
		live, err = w.byFieldManager(e, live)
		require.NoError(t, err)
	}
	return fixture.AsRead(t, live)
}

// deployment returns the engines, Helm's manifest, and the live object of three managers.
func deployment(t testing.TB) (e *engines, config, live object) {
	config = fixture.Map(string(fixture.File("conformance/testdata/deployment.yaml")))
	e = newEngines(t, schema.GroupVersionKind{
		Group:   "apps",
		Version: "v1",
		Kind:    "Deployment",
	}, builtinDefinitions("io.k8s.api.apps.v1.Deployment"))
	live = e.after(t, nil, write{Manager: "helm", Object: config}, write{
		Manager: "autoscaler",
		Object:  fixture.PartOf(config, int64(4), "spec", "replicas"),
	})
	return e, config,
		e.after(t, live, write{Manager: "controller", Update: true, Object: fixture.Edited(live, func(o object) {
			jsonvalue.MapAt(o, "metadata", "annotations")["deployment.kubernetes.io/revision"] = "7"
			o["status"] = object{
				"observedGeneration": int64(7),
				"replicas":           int64(4),
				"updatedReplicas":    int64(4),
				"readyReplicas":      int64(4),
				"availableReplicas":  int64(4),
				"conditions": []any{
					object{
						"type":           "Available",
						"status":         "True",
						"reason":         "MinimumReplicasAvailable",
						"lastUpdateTime": "2026-01-05T10:00:00Z",
					},
					object{
						"type":           "Progressing",
						"status":         "True",
						"reason":         "NewReplicaSetAvailable",
						"lastUpdateTime": "2026-01-05T10:00:00Z",
					},
				},
			}
		})})
}

// withManagers adds managers who each own an annotation. It uses our merge, since the peer takes minutes for 500.
func withManagers(t testing.TB, e *engines, live object, more int) object {
	for i := range more {
		var err error
		name := fmt.Sprintf("operator-%03d", i)
		live, err = write{
			Manager: name,
			Object:  fixture.PartOf(live, "on", "metadata", "annotations", "example.com/"+name),
		}.by(e.ours, live)
		require.NoError(t, err)
	}
	return fixture.AsRead(t, live)
}

func deploymentWorkloads(t testing.TB) (all []workload) {
	e, config, live := deployment(t)
	changed := fixture.Edited(config, func(o object) { fixture.FirstContainer(o)["image"] = "shop:1.5.0" })
	for i, live := range []object{live, withManagers(t, e, live, 47)} {
		name := []string{"deployment", "50-managers"}[i]
		all = append(all,
			workload{name + "-no-op", e, live, write{Manager: "helm", Object: config}},
			workload{name + "-change", e, live, write{Manager: "helm", Object: changed}},
			workload{
				name + "-conflict", e, live,
				write{Manager: "helm", Object: jsonvalue.With(config, int64(2), "spec", "replicas")},
			},
		)
	}
	return append(all,
		workload{"deployment-prune", e, live, write{Manager: "helm", Object: fixture.Edited(config, func(o object) {
			fixture.FirstContainer(o)["env"] = jsonvalue.ListAt(fixture.FirstContainer(o), "env")[2:]
		})}},
		workload{"deployment-create", e, nil, write{Manager: "helm", Object: config}},
		workload{"deployment-update", e, live, write{
			Manager: "editor",
			Update:  true,
			Object: fixture.Edited(live, func(o object) {
				fixture.FirstContainer(o)["image"] = "shop:1.5.0"
			}),
		}},
	)
}

var text = object{"type": "string"}

func keyedList(item object) object {
	return object{
		"type":                       "array",
		"x-kubernetes-list-type":     "map",
		"x-kubernetes-list-map-keys": []any{"name"},
		"items":                      object{"type": "object", "properties": item},
	}
}

// oneChange returns a workload in which the only manager of spec(before) applies spec(after).
func oneChange(t testing.TB, name string, e *engines, spec func(value string) object) workload {
	thing := func(value string) object {
		return fixture.AsRead(t, object{
			"apiVersion": "example.com/v1",
			"kind":       "Thing",
			"metadata":   object{"name": "demo"},
			"spec":       spec(value),
		})
	}
	live, err := write{Manager: "owner", Object: thing("before")}.by(e.ours, nil)
	require.NoError(t, err)
	return workload{name, e, fixture.AsRead(t, live), write{Manager: "owner", Object: thing("after")}}
}

func listWorkload(t testing.TB, size int) workload {
	e := thingEngines(t, object{
		"type":       "object",
		"properties": object{"items": keyedList(object{"name": text, "value": text})},
	})
	return oneChange(t, fmt.Sprint("list-", size), e, func(value string) object {
		items := make([]any, size)
		for i := range items {
			items[i] = object{"name": fmt.Sprint("item-", i), "value": "same"}
		}
		jsonvalue.MapAt(items[size/2])["value"] = value
		return object{"items": items}
	})
}

func mapWorkload(t testing.TB, size int) workload {
	e := thingEngines(t, object{"type": "object", "additionalProperties": text})
	return oneChange(t, fmt.Sprint("map-", size), e, func(value string) object {
		entries := object{}
		for i := range size {
			entries[fmt.Sprint("key-", i)] = "same"
		}
		entries["key-0"] = value
		return entries
	})
}

func depthWorkload(t testing.TB, depth int) workload {
	level := object{"$ref": "#/components/schemas/Level"}
	e := thingEngines(t, level, object{
		"Level": object{"type": "object", "properties": object{"value": text, "next": level}},
	})
	return oneChange(t, fmt.Sprint("depth-", depth), e, func(value string) object {
		nested := object{"value": value}
		for range depth {
			nested = object{"value": "same", "next": nested}
		}
		return nested
	})
}

func managersWorkload(t testing.TB, managers int) workload {
	e, config, live := deployment(t)
	changed := fixture.Edited(config, func(o object) { fixture.FirstContainer(o)["image"] = "shop:1.5.0" })
	return workload{
		fmt.Sprint("managers-", managers), e,
		withManagers(t, e, live, managers-3),
		write{Manager: "helm", Object: changed},
	}
}

// customResourceWorkload is a rule set of 50 groups of 12 rules, about 4,300 fields.
func customResourceWorkload(t testing.TB) workload {
	strings := object{"type": "object", "additionalProperties": text}
	rule := object{"name": text, "expr": text, "for": text, "labels": strings, "annotations": strings}
	e := thingEngines(t, object{
		"type":       "object",
		"properties": object{"groups": keyedList(object{"name": text, "interval": text, "rules": keyedList(rule)})},
	})
	return oneChange(t, "custom-resource", e, func(value string) object {
		groups := make([]any, 50)
		for g := range groups {
			rules := make([]any, 12)
			for r := range rules {
				rules[r] = object{
					"name":        fmt.Sprint("rule-", r),
					"expr":        "rate(errors_total[5m]) > 0.1",
					"for":         "10m",
					"labels":      object{"severity": "page", "team": "shop"},
					"annotations": object{"summary": "Errors are up", "runbook": "errors.md"},
				}
			}
			groups[g] = object{"name": fmt.Sprint("group-", g), "interval": "30s", "rules": rules}
		}
		jsonvalue.MapAt(groups[25])["interval"] = value
		return object{"groups": groups}
	})
}

func TestWorkloadsAgreeWithThePeers(t *testing.T) {
	for _, w := range append(deploymentWorkloads(t), listWorkload(t, 300), mapWorkload(t, 300), depthWorkload(t, 50),
		customResourceWorkload(t)) {
		t.Run(w.name, func(t *testing.T) {
			checkAgainstFieldManager(t, w.engines, w.live, w.write)
			checkAgainstUpdater(t, w.updater(t), w.live, w.write)
		})
	}
}
