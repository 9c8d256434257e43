package plan

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// newRun reads the manifests, and makes all that the plans of the objects share.
func newRun(ctx context.Context, manifests []Document, cluster *Cluster, options Options) (*run, error) {
	inputs, err := readManifests(manifests)
	if err != nil {
		return nil, err
	}
	r := &run{
		options: options,
		cluster: cluster,
		inputs:  map[api.Key]*deploy.Manifest{},
		isSmall: len(inputs) <= mostInTurn,
	}
	if cluster.Namespace() != metav1.NamespaceDefault {
		r.options.Namespace = cmp.Or(options.Namespace, cluster.Namespace())
	}
	if err := r.simulate(); err != nil {
		return nil, err
	}
	r.source.ReadAhead(ctx, cmp.Or(r.options.Namespace, metav1.NamespaceDefault), mapped(inputs, refOf)...)
	if err := r.chooseTool(ctx, inputs); err != nil {
		return nil, err
	}
	for _, m := range r.deploy.Manifests {
		if err := m.Ref.Validate(); err != nil {
			return nil, fmt.Errorf("%s: %w", m.Place, err)
		}
		r.inputs[m.Ref.Key()] = m
	}
	if err := readAhead(ctx, cluster, inputs, r.options); err != nil {
		return nil, err
	}
	r.misplaced = r.findMisplaced()
	r.noteWorkloads(inputs)
	r.predictor = r.newPredictor(examiner{
		tool:            r.deploy.Tool.Name(),
		isHelm:          options.HelmRelease != "",
		isController:    options.Tool == managers.FluxTool || options.Tool == managers.ArgoCDTool,
		hasOtherObjects: len(inputs) > 1,
		previous:        r.deploy.PreviousManifests,
	}, options.Report, r.knowSecrets(inputs))
	r.predictor.each = options.Each
	return r, r.preferClusterCRDs(ctx)
}

func refOf(m *deploy.Manifest) api.Ref { return m.Ref }

func (r *run) simulate() (err error) {
	r.simulated, err = simulate(r.cluster, setting{
		source: readthrough.Options{
			KubernetesVersion: r.options.KubernetesVersion,
			Schemas:           r.options.Schemas,
			ApplySet:          r.options.ApplySet,
			Manifest:          r.manifestOf,
		},
		backend:      r.options.backend(),
		followsPods:  r.followsPods,
		serverDryRun: r.options.ServerDryRun,
	})
	return err
}

func (r *run) followsPods(source *readthrough.Source) bool { return r.isSmall && source.HasPods() }

func readManifests(documents []Document) ([]*deploy.Manifest, error) {
	return parallel.Map(documents, func(document Document) (*deploy.Manifest, error) {
		e, err := dump.ReadEntry(document)
		if err != nil {
			return nil, err
		}
		return &deploy.Manifest{
			Ref:             e.Ref,
			Place:           document.Place,
			Source:          document.Source,
			ListAnnotations: document.ListAnnotations,
			Decode:          e.Object,
		}, nil
	})
}

// noteWorkloads says how far the workloads among the manifests are followed.
func (r *run) noteWorkloads(inputs []*deploy.Manifest) {
	isLeftAlone := func(m *deploy.Manifest) bool { return m.LeftAlone != "" }
	r.skipsManifests = len(inputs) > len(r.deploy.Manifests) || slices.ContainsFunc(r.deploy.Manifests, isLeftAlone)
	follows := r.followsPods(r.source)
	for _, m := range r.deploy.Manifests {
		switch {
		case !sim.IsWorkload(m.Ref.GVK()):
		case follows:
			r.source.Unchecked.Add(unchecked.NoContainerRan, "")
		default:
			r.source.Unchecked.Add(unchecked.PodsNotFollowed, m.Ref.String())
		}
	}
}

func (r *run) manifestOf(ref api.Ref) api.Object {
	if m := r.inputs[ref.Key()]; m != nil {
		return m.Decode()
	}
	return nil
}

// knowSecrets decodes only the manifests that say what is secret, those of hooks too.
func (r *run) knowSecrets(inputs []*deploy.Manifest) *secret.Known {
	objects := r.source.Secrets()
	for _, m := range inputs {
		if readthrough.MaySayWhatIsSecret(m.Ref) {
			objects = append(objects, m.Decode())
		}
	}
	return secret.Know(objects...)
}

// preferClusterCRDs loads the cluster's CRDs for the kinds that the user's schemas may describe too. The simulator
// would not ask for those.
func (r *run) preferClusterCRDs(ctx context.Context) error {
	if r.options.Schemas == nil {
		return nil
	}
	if slices.ContainsFunc(r.options.Schemas, hasOnlyDefinitions) {
		r.source.Unchecked.Add("the fields that a definitions-only schema omits, which are merged as untyped", "")
	}
	custom := sets.New[schema.GroupKind]()
	for key := range r.inputs {
		if strings.Contains(key.Kind.Group, ".") {
			custom.Insert(key.Kind)
		}
	}
	for kind := range custom {
		described, _ := r.source.Describe(readthrough.Trial(ctx), kind) // Without it, the user's schema counts.
		if len(described) != 1 || !mergeschema.IsCRD(described[0].Object) {
			continue
		}
		if _, err := r.backend.Simulator.Load(described[0]); err != nil {
			return fmt.Errorf("%v: %w", api.RefTo(described[0].Object), err)
		}
	}
	return nil
}

func hasOnlyDefinitions(document []byte) bool {
	var keys map[string]json.RawMessage
	if json.Unmarshal(document, &keys) != nil {
		return false
	}
	return keys["definitions"] != nil && keys["paths"] == nil && keys["swagger"] == nil
}
