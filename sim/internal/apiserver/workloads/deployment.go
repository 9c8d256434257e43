package workloads

import (
	"maps"
	"math"
	"slices"
	"sort"
	"strconv"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kubecontroller "k8s.io/kubernetes/pkg/controller"
	deploymentutil "k8s.io/kubernetes/pkg/controller/deployment/util"
	labelsutil "k8s.io/kubernetes/pkg/util/labels"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A rollout is a Deployment with its ReplicaSets. It mirrors the files of upstream's controller.
type rollout struct {
	*round
	record     *storage.Record
	deployment *appsv1.Deployment
	// current has the Deployment's template, and is nil until that exists. old has the others, the oldest first.
	current *appsv1.ReplicaSet
	old     []*appsv1.ReplicaSet
}

func (r *round) syncDeployment(record *storage.Record) {
	r.follows(record) // That reads the ReplicaSets.
	r.adopt(record, replicaSets)
	o := &rollout{round: r, record: record, deployment: decode[appsv1.Deployment](record)}
	o.load()
	o.scaleOnlyActive()
	switch {
	case o.deployment.Spec.Paused:
	case deploymentutil.IsRollingUpdate(o.deployment):
		o.roll()
	default:
		o.recreate()
	}
	o.report()
}

func (o *rollout) load() {
	var all []*appsv1.ReplicaSet
	for _, record := range o.children(o.record, replicaSets) {
		all = append(all, decode[appsv1.ReplicaSet](record))
	}
	o.current = deploymentutil.FindNewReplicaSet(o.deployment, all) // That sorts them.
	o.old = slices.DeleteFunc(all, func(set *appsv1.ReplicaSet) bool { return set == o.current })
}

func (o *rollout) all() []*appsv1.ReplicaSet {
	if o.current == nil {
		return o.old
	}
	return append(slices.Clip(o.old), o.current)
}

func (o *rollout) replicas() int32 { return *o.deployment.Spec.Replicas }

// scaleOnlyActive follows a new number of replicas before any new template, as upstream does.
func (o *rollout) scaleOnlyActive() {
	if len(kubecontroller.FilterActiveReplicaSets(o.all())) > 1 {
		return
	}
	active := deploymentutil.FindActiveOrLatest(o.current, slices.Clone(o.old))
	if active == nil {
		return
	}
	desired, isKnown := deploymentutil.GetDesiredReplicasAnnotation(logr.Discard(), active)
	if o.deployment.Spec.Paused || isKnown && desired != o.replicas() && *active.Spec.Replicas > 0 {
		o.scale(active, o.replicas())
		o.load()
	}
}

func (o *rollout) scale(set *appsv1.ReplicaSet, replicas int32) {
	annotated := &appsv1.ReplicaSet{ObjectMeta: metav1.ObjectMeta{Annotations: maps.Clone(set.Annotations)}}
	deploymentutil.SetReplicasAnnotations(annotated, o.replicas(), o.replicas()+deploymentutil.MaxSurge(*o.deployment))
	key := keyOf(replicaSets, set)
	o.annotate(key, annotated.Annotations)
	if replicas == *set.Spec.Replicas {
		return
	}
	o.edit(key, func(object api.Object) api.Object {
		object = jsonvalue.With(object, api.Wrap(object).GetGeneration()+1, "metadata", "generation")
		return jsonvalue.With(object, int64(replicas), "spec", "replicas")
	})
	o.enqueue(key)
}

func (o *rollout) annotate(key storage.Key, annotations map[string]string) {
	o.edit(key, func(object api.Object) api.Object {
		for name, value := range annotations {
			object = jsonvalue.With(object, value, "metadata", "annotations", name)
		}
		return object
	})
}

// ensureCurrent gives the template a ReplicaSet with the latest revision, and reports whether it has one.
func (o *rollout) ensureCurrent() bool {
	const longestHistory = 2000 // As upstream's maxRevHistoryLengthInChars.
	revision := strconv.FormatInt(deploymentutil.MaxRevision(logr.Discard(), o.old)+1, 10)
	set := o.current.DeepCopy()
	if set == nil {
		set = o.newReplicaSet()
	}
	changed := deploymentutil.SetNewReplicaSetAnnotations(o.ctx, o.deployment, set, revision, o.current != nil,
		longestHistory)
	if o.current == nil {
		if result, err := o.create(o.record, set, false); err != nil {
			o.refused(o.record, nil, result, err)
			return false
		}
	} else if changed {
		o.annotate(keyOf(replicaSets, set), set.Annotations)
	}
	const name = deploymentutil.RevisionAnnotation
	o.annotate(o.record.Key, map[string]string{name: set.Annotations[name]})
	o.load()
	return o.current != nil
}

func (o *rollout) newReplicaSet() *appsv1.ReplicaSet {
	const label = appsv1.DefaultDeploymentUniqueLabelKey
	d := o.deployment
	template := *d.Spec.Template.DeepCopy()
	var hash, name string
	for collisions := ptr.Deref(d.Status.CollisionCount, 0); ; collisions++ {
		count := &collisions
		if collisions == 0 {
			count = nil
		}
		hash = kubecontroller.ComputeHash(&template, count)
		name = d.Name[:min(len(d.Name), validation.DNS1123SubdomainMaxLength-len(hash)-1)] + "-" + hash
		if o.store().Peek(storage.Key{Resource: replicaSets, Namespace: d.Namespace, Name: name}) == nil {
			break
		}
	}
	template.Labels = labelsutil.CloneAndAddLabel(template.Labels, label, hash)
	return &appsv1.ReplicaSet{
		ObjectMeta: metav1.ObjectMeta{
			Name:            name,
			Namespace:       d.Namespace,
			Labels:          template.Labels,
			OwnerReferences: []metav1.OwnerReference{*referenceTo(o.record)},
		},
		Spec: appsv1.ReplicaSetSpec{
			Replicas:        new(int32),
			MinReadySeconds: d.Spec.MinReadySeconds,
			Selector:        labelsutil.CloneSelectorAndAddLabel(d.Spec.Selector, label, hash),
			Template:        template,
		},
	}
}

func (o *rollout) recreate() {
	for _, set := range kubecontroller.FilterActiveReplicaSets(o.old) {
		o.scale(set, 0)
	}
	if deploymentutil.GetActualReplicaCountForReplicaSets(o.old) == 0 && o.ensureCurrent() {
		o.scale(o.current, o.replicas())
	}
}

// roll takes one step: the new ReplicaSet grows if the surge allows it, and otherwise the old ones shrink.
func (o *rollout) roll() {
	if !o.ensureCurrent() {
		return
	}
	size := o.replicas()
	if *o.current.Spec.Replicas < size {
		size, _ = deploymentutil.NewRSNewReplicas(o.deployment, o.all(), o.current) // The strategy has been validated.
	}
	if size != *o.current.Spec.Replicas {
		o.scale(o.current, size)
		return
	}
	isCatchingUp := func(set *appsv1.ReplicaSet) bool { return o.isWaiting(keyOf(replicaSets, set)) }
	if !slices.ContainsFunc(o.all(), isCatchingUp) {
		o.shrinkOld()
	}
}

// isWaiting reports an object that has yet to be synced, and whose status is therefore stale.
func (c *Controllers) isWaiting(key storage.Key) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.isDirty.Has(key)
}

// shrinkOld removes the old Pods that are not available, and then as many others as the Deployment can spare.
func (o *rollout) shrinkOld() {
	needed := deploymentutil.MinAvailable(o.deployment)
	pending := *o.current.Spec.Replicas - o.current.Status.AvailableReplicas
	removable := deploymentutil.GetReplicaCountForReplicaSets(o.all()) - needed - pending
	if removable <= 0 {
		return
	}
	spare := max(deploymentutil.GetAvailableReplicaCountForReplicaSets(o.all())-needed, 0)
	for _, set := range kubecontroller.FilterActiveReplicaSets(o.old) {
		unhealthy := min(max(*set.Spec.Replicas-set.Status.AvailableReplicas, 0), removable)
		healthy := min(*set.Spec.Replicas-unhealthy, spare)
		removable -= unhealthy
		spare -= healthy
		if unhealthy+healthy > 0 {
			o.scale(set, *set.Spec.Replicas-unhealthy-healthy)
		}
	}
}

func (o *rollout) report() {
	o.load()
	all := o.all()
	status := appsv1.DeploymentStatus{
		ObservedGeneration: o.deployment.Generation,
		CollisionCount:     o.deployment.Status.CollisionCount,
		Replicas:           deploymentutil.GetActualReplicaCountForReplicaSets(all),
		ReadyReplicas:      deploymentutil.GetReadyReplicaCountForReplicaSets(all),
		AvailableReplicas:  deploymentutil.GetAvailableReplicaCountForReplicaSets(all),
	}
	status.UnavailableReplicas = max(deploymentutil.GetReplicaCountForReplicaSets(all)-status.AvailableReplicas, 0)
	if o.current != nil {
		status.UpdatedReplicas = o.current.Status.Replicas
	}
	isAvailable := status.AvailableReplicas >= o.replicas()-deploymentutil.MaxUnavailable(*o.deployment)
	availability := deploymentutil.MinimumReplicasUnavailable
	if isAvailable {
		availability = deploymentutil.MinimumReplicasAvailable
	}
	progress := deploymentutil.ReplicaSetUpdatedReason
	if deploymentutil.DeploymentComplete(o.deployment, &status) {
		progress = deploymentutil.NewRSAvailableReason
		o.dropOldRevisions()
	}
	content := encode(&status)
	content["conditions"] = []any{
		o.condition(o.record.Content, string(appsv1.DeploymentAvailable), isAvailable, availability),
		o.condition(o.record.Content, string(appsv1.DeploymentProgressing), true, progress),
	}
	o.set(o.record.Key, content, "status")
}

func (o *rollout) dropOldRevisions() {
	sort.Sort(deploymentutil.ReplicaSetsByRevision(o.old))
	excess := len(o.old) - int(ptr.Deref(o.deployment.Spec.RevisionHistoryLimit, math.MaxInt32))
	for _, set := range o.old[:max(excess, 0)] {
		if *set.Spec.Replicas == 0 && set.Status.Replicas == 0 {
			o.remove(keyOf(replicaSets, set))
		}
	}
}
