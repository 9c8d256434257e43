package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/deploy"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/served"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A backend is a simulator that is given the dump's objects as they are needed. It is not safe for concurrent use.
type backend struct {
	deploy.Simulated
	// met has the objects that have been loaded from the dump, each as it was then.
	met map[api.Key]api.Object
}

func (b *backend) fork() *backend { return &backend{b.Fork(), map[api.Key]api.Object{}} }

// makeSimulator makes the one that the plans of the objects start from.
func (r *run) makeSimulator(ctx context.Context) (err error) {
	r.parameters = r.parameterKinds()
	r.shared, err = r.newBackend(r.options.Schemas, r.neededCRDs())
	if err != nil {
		return err
	}
	r.servedBefore = served.By(r.shared.Simulator)
	r.crds = sync.OnceValues(func() (*backend, error) { return r.newBackend(nil, r.crdsOf(r.parameters)) })
	for _, m := range r.deploy.Manifests {
		if m.Ref.IsCRD() && m.LeftAlone == "" {
			// The CRD describes the other manifests. Its own plan reports any fault, and starts from the dump.
			request := sim.Request{
				Verb:    sim.Apply,
				Object:  api.Wrap(m.Decode()),
				Manager: r.options.Manager,
				Force:   true,
			}
			_, _ = r.shared.Simulator.DoContext(ctx, request)
		}
	}
	r.kinds = served.By(r.shared.Simulator)
	return nil
}

func (r *run) parameterKinds() sets.Set[schema.GroupKind] {
	found := sets.New[schema.GroupKind]()
	for _, e := range r.dump.Entries {
		if parameters, has := e.Parameters(); has {
			found.Insert(parameters.GroupKind())
		}
	}
	for _, m := range r.deploy.Manifests {
		if !dump.IsPolicy(m.Ref) {
			continue
		}
		if parameters, has := dump.ParametersOf(m.Decode()); has {
			found.Insert(parameters.GroupKind())
		}
	}
	return found
}

// neededCRDs returns the dump's CRDs that the manifests or the policies need, or that the manifests change. The
// rest, which may be hundreds, are worth compiling only for an ApplySet, whose members may be of any kind.
func (r *run) neededCRDs() []*dump.Entry {
	if r.options.ApplySet != "" {
		return slices.Collect(r.dump.Select(api.CRDRef(""), labels.Everything()))
	}
	wanted := r.parameters.Clone().Insert(r.deploy.PreviousKinds()...)
	for _, m := range r.deploy.Manifests {
		wanted.Insert(m.Ref.GroupKind())
		if live := r.dump.Find(m.Ref); live != nil && m.Ref.IsCRD() {
			wanted.Insert(mergeschema.DefinedKind(live.Object()))
		}
	}
	return r.crdsOf(wanted)
}

func (r *run) crdsOf(kinds sets.Set[schema.GroupKind]) (crds []*dump.Entry) {
	if kinds.Len() == 0 {
		return nil
	}
	for e := range r.dump.Select(api.CRDRef(""), labels.Everything()) {
		if kinds.Has(mergeschema.DefinedKind(e.Object())) {
			crds = append(crds, e)
		}
	}
	return crds
}

// newBackend returns one with some CRDs, and with what admission reads.
func (r *run) newBackend(schemas [][]byte, crds []*dump.Entry) (*backend, error) {
	options := r.options.Options
	options.Schemas = schemas
	simulator, err := sim.New(options)
	if err != nil {
		return nil, err
	}
	b := &backend{deploy.Simulated{Simulator: simulator, Syntax: options.Syntax}, map[api.Key]api.Object{}}
	b.UsesProtocol = r.deploy.Tool.Name() == "" || options.Syntax.Mode != escape.Off
	for _, e := range slices.Concat(crds, r.admissionObjects()) {
		_, err := load(simulator, e.Document.Place, e.Object())
		if errors.Is(err, typed.ErrUnknownKind) {
			r.NotChecked("admission by objects whose kind has no schema", e.Ref.Kind)
		} else if err != nil {
			return nil, err
		}
	}
	return b, nil
}

// admissionObjects returns the live objects that admission reads, but for policies whose parameters are unread.
func (r *run) admissionObjects() (found []*dump.Entry) {
	for _, e := range r.dump.Entries {
		if kind := e.Ref.GroupKind(); !dump.AdmissionReads(kind) && !r.parameters.Has(kind) {
			continue
		}
		if parameters, has := e.Parameters(); has && !r.dump.Covers(parameters) {
			r.NotChecked("policies whose parameters were not read", e.Ref.Name)
			continue
		}
		found = append(found, e)
	}
	return found
}

func load(simulator *sim.Simulator, place string, object api.Object) (warnings []string, err error) {
	warnings, err = simulator.Load(api.Wrap(object))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", place, err)
	}
	return warnings, nil
}

// findInTurn notes the objects that have several manifests, and the namespaces in which objects use up a quota.
func (r *run) findInTurn() {
	r.inTurn = sets.New[api.Key]()
	r.limited = sets.New[string]()
	seen := sets.New[api.Key]()
	for _, m := range r.deploy.Manifests {
		if seen.Has(m.Ref.Key()) {
			r.inTurn.Insert(m.Ref.Key())
		}
		seen.Insert(m.Ref.Key())
	}
	for e := range r.dump.Select(api.Ref{APIVersion: "v1", Kind: "ResourceQuota"}, labels.Everything()) {
		r.limited.Insert(e.Ref.Key().Namespace)
	}
}

// assumeNamespaces adds the namespaces that could not be read, and the service account that a controller gives each.
func (r *run) assumeNamespaces() error {
	assumed := sets.New[api.Ref]()
	for _, m := range r.deploy.Manifests {
		if r.dump.Survey == nil || m.Ref.Namespace == "" {
			continue
		}
		if in := api.NamespaceRef(m.Ref.Namespace); !r.dump.Covers(in) {
			assumed.Insert(in)
		}
		if account := dump.ServiceAccountOf(m.Ref.Stub()); m.Ref.Kind == "Pod" && r.dump.Find(account) == nil {
			assumed.Insert(account)
		}
	}
	for ref := range assumed {
		if _, err := load(r.shared.Simulator, ref.String(), ref.Stub()); err != nil {
			return err
		}
	}
	return nil
}

// loadContestedServices lets the Services that ask for a node port or a cluster IP meet each other, and those that
// hold one. The others stay apart, since what they are given is only an example.
func (r *run) loadContestedServices() error {
	asked := sets.New[string]()
	for _, m := range r.deploy.Manifests {
		if m.Ref.At("", "") != dump.AllServices {
			continue
		}
		wanted := kinds.Reservations(m.Decode())
		if live := r.dump.Find(m.Ref); live != nil {
			wanted = wanted.Difference(kinds.Reservations(live.Object()))
		}
		if wanted.Len() == 0 {
			continue
		}
		asked.Insert(wanted.UnsortedList()...)
		r.inTurn.Insert(m.Ref.Key())
		if r.dump.Survey == nil || !r.dump.Covers(dump.AllServices) {
			r.NotChecked("that no Service outside the dump has the node ports or cluster IPs of", m.Ref.String())
		}
	}
	return r.loadHolders(asked)
}

func (r *run) loadHolders(asked sets.Set[string]) error {
	if asked.Len() == 0 {
		return nil
	}
	for e := range r.dump.Select(dump.AllServices, labels.Everything()) {
		live := e.Object()
		if asked.Intersection(kinds.Reservations(live)).Len() == 0 {
			continue
		}
		r.inTurn.Insert(e.Ref.Key())
		if _, err := load(r.shared.Simulator, e.Document.Place, live); err != nil {
			return err
		}
	}
	return nil
}
