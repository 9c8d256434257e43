package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// An argoSync mirrors the syncContext of Argo CD's gitops-engine.
type argoSync struct {
	*argoCD
	run   *Run
	waves map[moment]*wave
}

// A moment is when a wave runs.
type moment struct {
	phase phase
	wave  int
}

func (m moment) compare(other moment) int {
	return cmp.Or(cmp.Compare(m.phase, other.phase), cmp.Compare(m.wave, other.wave))
}

// A wave prunes first, and then applies.
type wave struct {
	pruned    []api.Object
	manifests []*Manifest
}

func (s *argoSync) at(m moment) *wave {
	if s.waves[m] == nil {
		s.waves[m] = &wave{}
	}
	return s.waves[m]
}

// argoOrder has the kinds that go first within a wave.
var argoOrder = strings.Fields(`Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy PodDisruptionBudget
	ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim
	CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList
	RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment
	HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService`)

func (s *argoSync) do(ctx context.Context) error {
	r := s.run
	s.waves = map[moment]*wave{}
	if lacking := s.findMissingKinds(ctx); lacking != nil {
		leaveAlone(r.Manifests, fmt.Sprintf("Argo CD applies nothing, since the kind of %v is missing.", lacking.Ref))
		return r.stage(Member, r.send, r.Manifests...)
	}
	hooks := s.schedule()
	if err := s.schedulePruning(ctx); err != nil {
		return err
	}
	for _, when := range slices.SortedFunc(maps.Keys(s.waves), moment.compare) {
		if err := s.runWave(when, hooks); err != nil {
			return err
		}
	}
	if r.failed.Load() {
		return nil
	}
	succeeded := slices.DeleteFunc(slices.Clone(r.Manifests), func(m *Manifest) bool {
		return !hooks.Has(m) || !isDeleted(m.Decode(), afterSuccess) ||
			slices.Equal(phasesOf(m.Decode()), []phase{syncFail})
	})
	return r.stage(Hook, r.deleteHook, succeeded...)
}

// findMissingKinds returns the first manifest that fails the sync before it starts, or nil.
func (s *argoSync) findMissingKinds(ctx context.Context) (first *Manifest) {
	for _, m := range s.run.Manifests {
		_, err := s.run.Cluster.Get(ctx, m.Ref)
		switch {
		case !api.IsNotServed(err) || s.run.defined[m.Ref.GroupKind()] != nil || len(phasesOf(m.Decode())) == 0:
		case s.says("SkipDryRunOnMissingResource=true", m.Decode()):
			m.refusal = fmt.Errorf("%w: the cluster lacks the kind %s, which an operator may define before this wave",
				api.ErrUncertain, m.Ref.Kind)
		default:
			m.refusal = badRequest("the cluster does not serve %s in %s, so Argo CD does not start the sync: "+
				"its CRD is missing or older", m.Ref.Kind, m.Ref.APIVersion)
			first = cmp.Or(first, m)
		}
	}
	return first
}

// schedule gives each manifest its moments, and returns those that are hooks.
func (s *argoSync) schedule() sets.Set[*Manifest] {
	hooks := sets.New[*Manifest]()
	moments := map[*Manifest][]moment{}
	for _, m := range s.run.Manifests {
		config := m.Decode()
		for _, p := range phasesOf(config) {
			moments[m] = append(moments[m], moment{p, waveOf(config)})
		}
		if moments[m] == nil {
			m.LeftAlone = "It is a hook that no sync runs."
			moments[m] = []moment{{phase: mainSync}}
		} else if isArgoHook(config) {
			hooks.Insert(m)
		}
	}
	s.advanceContainers(moments)
	for _, m := range s.run.Manifests {
		for _, when := range moments[m] {
			s.at(when).manifests = append(s.at(when).manifests, m)
		}
	}
	return hooks
}

// advanceContainers moves a namespace or a CRD up to the first of its objects.
func (s *argoSync) advanceContainers(moments map[*Manifest][]moment) {
	namespaces := map[string]*Manifest{}
	for _, m := range s.run.Manifests {
		if m.Ref.IsNamespace() {
			namespaces[m.Ref.Name] = m
		}
	}
	for _, m := range s.run.Manifests {
		for _, container := range []*Manifest{namespaces[m.Ref.Namespace], s.run.defined[m.Ref.GroupKind()]} {
			if container != nil && moments[m][0].compare(moments[container][0]) < 0 {
				moments[container][0] = moments[m][0]
			}
		}
	}
}

func (s *argoSync) runWave(when moment, hooks sets.Set[*Manifest]) error {
	r, w := s.run, s.waves[when]
	isReached := r.failed.Load() == (when.phase == syncFail)
	if !isReached {
		w.pruned = nil
		w.manifests = slices.DeleteFunc(w.manifests, hooks.Has)
		leaveAlone(w.manifests, "Argo CD does not come to its wave, since an earlier one fails.")
	}
	if err := r.remove(Member, w.pruned...); err != nil {
		return err
	}
	slices.SortStableFunc(w.manifests, func(a, b *Manifest) int {
		return cmp.Or(cmp.Compare(rankIn(argoOrder, a), rankIn(argoOrder, b)), strings.Compare(a.Ref.Name, b.Ref.Name))
	})
	for rest := w.manifests; len(rest) > 0; {
		count := slices.IndexFunc(rest, hooks.Has)
		if count < 0 {
			return r.stage(Member, r.send, rest...)
		}
		if err := r.stage(Member, r.send, rest[:count]...); err != nil {
			return err
		}
		if err := s.runHook(rest[count]); err != nil {
			return err
		}
		rest = rest[count+1:]
	}
	return nil
}

func (s *argoSync) runHook(m *Manifest) error {
	if isDeleted(m.Decode(), beforeCreation) {
		if err := s.run.stage(Hook, s.run.deleteHook, m); err != nil {
			return err
		}
	}
	return s.run.stage(Hook, s.run.send, m)
}
