// Package testplan lets a test plan manifests against a cluster of its own.
package testplan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/simtest"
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
	batch.Manager = cmp.Or(options.Manager, options.Tool)
	batch.Force = options.Force
	batch.MigrateClientSide = options.Tool == "kubectl"
	for _, manifest := range manifests {
		batch.Objects = append(batch.Objects, api.Wrap(manifest))
	}
	return batch
}

// Dump reads what a plan of some manifests needs.
func (w *World) Dump(options plan.Options, manifests ...api.Object) []plan.Document {
	w.t.Helper()
	how := cluster.DumpOptions{HelmRelease: options.HelmRelease, ShowSecrets: !w.Redact}
	live, err := w.Client().Dump(w.t.Context(), w.Batch(options, manifests...), how)
	require.NoError(w.t, err)
	return live
}

// Plan plans manifests against the cluster.
func (w *World) Plan(options plan.Options, manifests ...api.Object) Planned {
	w.t.Helper()
	return Run(options, Documents(manifests...), w.Dump(options, manifests...))
}

// Planned is all that a plan has said.
type Planned struct {
	Changes    []plan.Change
	NotChecked string
	Err        error
}

// Run plans manifests against a dump.
func Run(options plan.Options, manifests, live []plan.Document) (p Planned) {
	options.NotChecked = func(what string) { p.NotChecked += what + "\n" }
	p.Err = plan.Run(manifests, live, options, func(change plan.Change) error {
		p.Changes = append(p.Changes, change)
		return nil
	})
	return p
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

// JSON returns the changes as a report has them.
func (p Planned) JSON() string {
	encoded, _ := json.Marshal(p.Changes) // Their objects were decoded from JSON.
	return string(encoded)
}

// Predict plans manifests, applies them, and requires both to end alike.
func (w *World) Predict(options plan.Options, manifests ...api.Object) Planned {
	w.t.Helper()
	options.ShowSecrets = true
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
		require.Equal(w.t, r.Outcome, predicted.Outcome, "%v: %v", predicted.Target, cmp.Or(r.Err, predicted.Err))
		if r.Object != nil {
			require.Equal(w.t, Essence(r.Object.Object), Essence(predicted.Object.Object))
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
