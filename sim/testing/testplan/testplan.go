// Package testplan lets a test plan manifests against a cluster of its own.
package testplan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// A World is a stock cluster, with a client in a namespace of its own.
type World struct {
	Stock  *testcluster.Client
	Config *rest.Config
	// Simulator is what a simulated world serves.
	Simulator *sim.Simulator
	served    *simtest.Cluster
	// Redact is that of the dumps.
	Redact bool

	t *testing.T
}

// New returns a world on a cluster.
func New(t *testing.T, config *rest.Config) *World {
	return &World{Stock: testcluster.NewClient(t, config), Config: config, t: t}
}

// Simulated returns a world that needs no real server.
func Simulated(t *testing.T) *World {
	served := testcluster.Stock(t)
	w := New(t, served.Config())
	w.served = served
	w.Simulator = served.Simulator()
	return w
}

// Fork returns a simulated world that starts as this one is now.
func (w *World) Fork(t *testing.T) *World {
	served := w.served.Fork(t)
	config := served.Config()
	return &World{Stock: w.Stock.On(t, config), Config: config, Simulator: served.Simulator(), served: served, t: t}
}

// Documents returns objects as a plan takes them.
func Documents(objects ...api.Object) (documents []plan.Document) {
	for _, object := range objects {
		encoded, _ := json.Marshal(object) // It was decoded from JSON.
		documents = append(documents, plan.Document{Place: "test", JSON: encoded})
	}
	return documents
}

// Client returns our own client.
func (w *World) Client() *cluster.Client {
	client, err := cluster.New(w.Config)
	require.NoError(w.t, err)
	return client
}

// Batch returns what applies some manifests as the options say.
func (w *World) Batch(options plan.Options, manifests ...api.Object) cluster.Batch {
	batch := cluster.Batch{Namespace: w.Stock.Namespace, ApplySet: options.ApplySet}
	batch.Options.Manager = cmp.Or(options.Manager, options.Tool)
	batch.Options.Force = options.Force
	batch.Options.MigrateClientSide = options.Tool == "kubectl"
	for _, manifest := range manifests {
		batch.Objects = append(batch.Objects, api.Wrap(manifest))
	}
	return batch
}

// Read returns the world's cluster as a plan reads it.
func (w *World) Read() *plan.Cluster {
	w.t.Helper()
	live, err := cluster.Read(w.t.Context(), w.Config, cluster.ReadOptions{Namespace: w.Stock.Namespace})
	require.NoError(w.t, err)
	return live
}

// Dump reads what a plan of some manifests needs.
func (w *World) Dump(options plan.Options, manifests ...api.Object) []plan.Document {
	w.t.Helper()
	options.Report.ShowSecrets = !w.Redact
	live, err := plan.Dump(w.t.Context(), Documents(manifests...), w.Read(), options)
	require.NotNil(w.t, live, err)
	return live
}

// Plan plans manifests against a dump of the cluster. Unless that is redacted, the cluster itself must give the same.
func (w *World) Plan(options plan.Options, manifests ...api.Object) Planned {
	w.t.Helper()
	if options.ServerDryRun {
		return plannedOf(plan.Run(w.t.Context(), Documents(manifests...), w.Read(), options))
	}
	planned := Run(options, Documents(manifests...), w.Dump(options, manifests...))
	if !w.Redact {
		direct := plannedOf(plan.Run(w.t.Context(), Documents(manifests...), w.Read(), options))
		if planned.Changes != nil || direct.Changes != nil {
			require.Equal(w.t, direct.Outcomes(), planned.Outcomes(), "the dump's plan is not the cluster's: %v",
				planned.Err)
		}
	}
	return planned
}

// Planned is all that a plan has said.
type Planned struct {
	Changes    []plan.Change
	NotChecked string
	// Prediction has the rest.
	Prediction plan.Prediction
	Err        error
}

// Run plans manifests against a dump.
func Run(options plan.Options, manifests, live []plan.Document) Planned {
	dumped, err := plan.FromDump(live)
	if err != nil {
		return Planned{Err: err}
	}
	return plannedOf(plan.Run(context.Background(), manifests, dumped, options))
}

// plannedOf has the asides among what was not checked.
func plannedOf(prediction plan.Prediction, err error) Planned {
	lines := slices.Concat(prediction.Asides, prediction.NotChecked)
	return Planned{Changes: prediction.Changes, NotChecked: strings.Join(lines, "\n"), Prediction: prediction, Err: err}
}

// Outcomes returns the name and the outcome of each change, such as "web created, old deleted".
func (p Planned) Outcomes() string {
	var outcomes []string
	for _, change := range p.Changes {
		outcomes = append(outcomes, change.Target.Name+" "+string(change.Outcome))
	}
	if p.Err != nil && outcomes == nil {
		return p.Err.Error()
	}
	return strings.Join(outcomes, ", ")
}

// Risks returns a line for each risk of a class, with the name of its object.
func (p Planned) Risks(class plan.RiskClass) (lines []string) {
	for _, risk := range p.Prediction.Risks {
		if slices.Contains(risk.Classes, class) {
			lines = append(lines, strings.TrimSuffix(risk.Target.Name+": "+risk.Text, ": "))
		}
	}
	return lines
}

// JSON returns the changes as a report has them.
func (p Planned) JSON() string {
	encoded, _ := json.Marshal(p.Changes) // Their objects were decoded from JSON.
	return string(encoded)
}

// Predict plans manifests, applies them, and requires both to end alike.
func (w *World) Predict(options plan.Options, manifests ...api.Object) Planned {
	w.t.Helper()
	options.Report.ShowSecrets = true
	planned := w.Plan(options, manifests...)
	require.NoError(w.t, planned.Err)
	byName := map[string]plan.Change{}
	for _, change := range planned.Changes {
		byName[change.Target.Name] = change
	}
	_ = w.Client().ApplyAll(w.t.Context(), w.Batch(options, manifests...), func(r cluster.Report) { // Each is compared.
		predicted := byName[r.Request.Object.GetName()]
		if r.Request.Object.GetName() == options.ApplySet {
			return // A parent is written twice.
		}
		require.Equal(w.t, r.Result.Outcome, predicted.Outcome, "%v: %v", predicted.Target,
			cmp.Or(r.Err, predicted.Err))
		if r.Result.Object != nil {
			require.Equal(w.t, Essence(r.Result.Object.Object), Essence(predicted.Object.Object))
		}
	})
	return planned
}

// Essence returns an object without what differs between two runs of the same writes.
func Essence(object api.Object) api.Object {
	owners := api.Object{}
	for _, entry := range jsonvalue.ListAt(fieldset.ManagedFields(object)) {
		name := fmt.Sprint(jsonvalue.At(entry, "manager"), jsonvalue.At(entry, "operation"),
			jsonvalue.At(entry, "subresource"))
		owners[name] = jsonvalue.At(entry, "fieldsV1")
	}
	return jsonvalue.With(api.Content(object, "uid", "creationTimestamp"), owners, "owners")
}
