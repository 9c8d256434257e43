package simtest

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/server"
)

// Options describe a cluster.
type Options struct {
	// CRDs are files or folders. What else is in them is ignored, as in envtest.
	CRDs []string
	// Markers makes the cluster read markers, as no real one does. So does a Simulator.Syntax other than the zero
	// value. Otherwise the cluster is stock, and a client needs package transport, as it does in production.
	Markers bool
	// Simulator has the version, the controllers and the webhooks. Bootstrap is always set. If
	// AdmissionPlugins is nil, all run but ServiceAccount. With a Clock, a WebhookHandler or a Source,
	// each cluster is made afresh, not forked from an earlier one.
	Simulator sim.Options
}

// A Cluster lasts until its test ends. It is safe for concurrent use.
type Cluster struct {
	simulator *sim.Simulator
	handler   http.Handler
	// ctx ends with the test, and with it the watches.
	ctx context.Context

	mu     sync.Mutex
	faults []*injected
	// epoch ends when the watches expire.
	epoch  context.Context
	expire context.CancelFunc
}

// Start returns the configuration of a new cluster that has the CRDs in some files or folders.
func Start(t testing.TB, crds ...string) *rest.Config { return New(t, Options{CRDs: crds}).Config() }

// New returns a cluster, or fails the test.
func New(t testing.TB, options Options) *Cluster {
	t.Helper()
	simulator, err := prepare(options)
	if err != nil {
		t.Fatalf("simtest: %v", err)
	}
	return serve(t, simulator.Fork())
}

// prepared has a func() (*sim.Simulator, error) for each set of options and CRDs that a test has asked for.
var prepared sync.Map

func prepare(options Options) (*sim.Simulator, error) {
	var documents []manifest.Document
	o := options.Simulator
	o.Bootstrap = true
	if !options.Markers && o.Syntax == (escape.Syntax{}) {
		o.Syntax.Mode = escape.Off
	}
	if o.AdmissionPlugins == nil {
		o.AdmissionPlugins = slices.DeleteFunc(sim.OptionalAdmissionPlugins(), func(name string) bool {
			return name == "ServiceAccount"
		})
	}
	identity := sha256.New()
	_, _ = fmt.Fprintf(identity, "%v", o) // A hash does not fail.
	for _, path := range options.CRDs {
		found, err := manifest.Reader{SkipKustomizations: true}.ReadPath(path)
		if err != nil {
			return nil, err
		}
		for _, document := range found {
			identity.Write(document.JSON)
		}
		documents = append(documents, found...)
	}
	build := func() (*sim.Simulator, error) { return withCRDs(o, documents) }
	if o.Clock != nil || o.WebhookHandler != nil || o.Source != nil {
		return build()
	}
	once, _ := prepared.LoadOrStore(string(identity.Sum(nil)), sync.OnceValues(build))
	return once.(func() (*sim.Simulator, error))()
}

func withCRDs(options sim.Options, documents []manifest.Document) (*sim.Simulator, error) {
	simulator, err := sim.New(options)
	if err != nil {
		return nil, err
	}
	for _, document := range documents {
		object, err := document.Object()
		if err == nil && mergeschema.IsCRD(object) {
			_, err = simulator.Do(context.Background(), sim.Request{
				Verb:            sim.Apply,
				Manager:         "simtest",
				Object:          api.Wrap(options.Syntax.Escape(object)), // It may declare markers as properties.
				FieldValidation: metav1.FieldValidationWarn,
			})
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", document.Place, err)
		}
	}
	return simulator, nil
}

func serve(t testing.TB, simulator *sim.Simulator) *Cluster {
	// Unlike t.Context, this outlasts the clean-ups that use the cluster.
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	c := &Cluster{simulator: simulator, handler: server.New(simulator, server.Options{}), ctx: ctx}
	c.epoch, c.expire = context.WithCancel(ctx)
	return c
}

// Fork returns a cluster for another test, with the objects that this one has now, and none of its faults.
func (c *Cluster) Fork(t testing.TB) *Cluster {
	return serve(t, c.simulator.Fork())
}

// Simulator returns what the cluster serves, for reads and writes that meet no faults.
func (c *Cluster) Simulator() *sim.Simulator {
	return c.simulator
}

// Config returns an administrator's configuration, which is not throttled.
func (c *Cluster) Config() *rest.Config {
	return &rest.Config{Host: "http://simtest.invalid", QPS: -1, Transport: faulty{c}}
}
