package plan

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
)

// mostInTurn is the number of manifests up to which all are applied one after the other, as the tool does.
const mostInTurn = 1000

// An order says which steps of a large run may be done on forks, so that their objects need not stay in memory.
type order struct {
	source  *readthrough.Source
	isSmall bool
	// manifests counts those of each object.
	manifests map[api.Key]int
	// parameters has the kinds that the manifests' policies read, and met and rehearsed those of the steps so far.
	parameters, met, rehearsed sets.Set[schema.GroupKind]
	// hasQuota has the namespaces that have been looked at.
	hasQuota map[string]bool
}

func newOrder(source *readthrough.Source, manifests []*deploy.Manifest) *order {
	o := &order{
		source:     source,
		isSmall:    len(manifests) <= mostInTurn,
		manifests:  map[api.Key]int{},
		parameters: sets.New[schema.GroupKind](),
		met:        sets.New[schema.GroupKind](),
		rehearsed:  sets.New[schema.GroupKind](),
		hasQuota:   map[string]bool{},
	}
	for _, m := range manifests {
		o.manifests[m.Ref.Key()]++
		if m.Ref.At("", "") == dump.Quotas {
			o.hasQuota[m.Ref.Namespace] = true
		}
		if !dump.IsPolicy(m.Ref) {
			continue
		}
		if parameters, has := dump.ParametersOf(m.Decode()); has {
			o.parameters.Insert(parameters.GroupKind())
		}
	}
	return o
}

// affectsOthers reports an object that later steps must meet as this step leaves it. The first of each kind counts,
// since its step reads the schema and the policies for all the others.
func (o *order) affectsOthers(ctx context.Context, step deploy.Step) bool {
	m := step.Manifest
	kind := m.Ref.GroupKind()
	isFirst := !o.met.Has(kind)
	if step.Role == deploy.Rehearsal {
		isFirst = !o.rehearsed.Has(kind)
		o.rehearsed.Insert(kind)
	} else {
		o.met.Insert(kind)
	}
	if o.isSmall || isFirst || m.Ref.IsCRD() || o.manifests[m.Ref.Key()] != 1 {
		return true
	}
	admissionReads := dump.AdmissionReads(kind) || o.parameters.Has(kind) || o.source.IsParameter(kind)
	reserves := m.Ref.At("", "") == dump.AllServices && kinds.Reservations(m.Decode()).Len() > 0
	return admissionReads || reserves || o.usesQuota(ctx, m.Ref.Namespace)
}

func (o *order) usesQuota(ctx context.Context, namespace string) bool {
	if _, known := o.hasQuota[namespace]; !known && namespace != "" {
		o.hasQuota[namespace] = false
		for _, err := range o.source.List(ctx, dump.Quotas.At(namespace, ""), "") {
			o.hasQuota[namespace] = err == nil
		}
	}
	return o.hasQuota[namespace]
}
