package workloads

import (
	"cmp"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	kubecontroller "k8s.io/kubernetes/pkg/controller"
	"k8s.io/kubernetes/pkg/controller/daemon"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A daemonRollout is one pass of a DaemonSet over the Nodes. It starts each Pod at once, so one pass does it all.
type daemonRollout struct {
	*round
	record     *storage.Record
	set        *appsv1.DaemonSet
	hash       string
	generation *int64
	// byNode has the Pod of each Node that should have one, or nil. surged has the new Pods beside old ones.
	byNode, surged map[string]*corev1.Pod
	// isRefused is set once a Pod has been refused. The others would be too.
	isRefused bool
}

func (r *round) syncDaemonSet(record *storage.Record) {
	set := decode[appsv1.DaemonSet](record)
	if r.follows(record) && !r.allNodes().isKnown {
		r.giveUpFollowing(record)
	}
	if !r.follows(record) {
		count := max(set.Status.DesiredNumberScheduled, 1)
		r.reportDaemonSet(record, daemonCounts{wanted: count, scheduled: count, updated: count, ready: count})
		return
	}
	r.adopt(record, pods)
	o := &daemonRollout{round: r, record: record, set: set}
	o.byNode = map[string]*corev1.Pod{}
	o.surged = map[string]*corev1.Pod{}
	o.hash = kubecontroller.ComputeHash(&set.Spec.Template, set.Status.CollisionCount)
	o.generation, _ = daemonutil.GetTemplateGeneration(set) // The server sets it.
	names := o.assignPods()
	for _, name := range names {
		if o.byNode[name] == nil {
			o.byNode[name] = o.createOn(name)
		}
	}
	if set.Spec.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
		o.roll(names)
	}
	r.reportDaemonSet(record, o.count())
}

// assignPods deletes the Pods that their Nodes should not have, and returns the Nodes that should have one.
func (o *daemonRollout) assignPods() (names []string) {
	existing := map[string][]*corev1.Pod{}
	for _, pod := range o.activePods(o.record) {
		name, _ := daemonutil.GetTargetNodeName(pod) // A Pod without one is on no Node that is listed.
		existing[name] = append(existing[name], pod)
	}
	for _, node := range o.allNodes().items {
		shouldRun, mayStay := daemon.NodeShouldRunDaemonPod(logr.Discard(), node, o.set)
		here := existing[node.Name]
		if shouldRun {
			names = append(names, node.Name)
			o.keep(node.Name, here)
		}
		for _, pod := range here {
			if !mayStay {
				o.remove(keyOf(pods, pod))
			}
		}
	}
	return names
}

// keep leaves a Node at most one old Pod and one new one.
func (o *daemonRollout) keep(node string, here []*corev1.Pod) {
	var old, updated *corev1.Pod
	for _, pod := range here {
		switch {
		case o.isOld(pod) && old == nil:
			old = pod
		case !o.isOld(pod) && updated == nil:
			updated = pod
		default:
			o.remove(keyOf(pods, pod))
		}
	}
	o.byNode[node] = cmp.Or(old, updated)
	if old != nil {
		o.surged[node] = updated
	}
}

func (o *daemonRollout) createOn(node string) *corev1.Pod {
	if o.isRefused {
		return nil
	}
	template := daemonutil.CreatePodTemplate(o.set.Spec.Template, o.generation, o.hash)
	template.Spec.Affinity = daemonutil.ReplaceDaemonSetPodNodeNameNodeAffinity(template.Spec.Affinity, node)
	pod := o.createPod(o.record, podFor(o.record, &template))
	o.isRefused = pod == nil
	return pod
}

func isReady(pod *corev1.Pod) bool { return pod != nil && podutil.IsPodReady(pod) }

func (o *daemonRollout) isOld(pod *corev1.Pod) bool {
	return pod != nil && !daemonutil.IsPodUpdated(pod, o.hash, o.generation)
}

// roll replaces the old Pods that are not ready, and the others for as long as the strategy allows.
func (o *daemonRollout) roll(names []string) {
	room, _ := daemonutil.UnavailableCount(o.set, len(names)) // The strategy has been validated.
	for _, name := range names {
		if pod := o.byNode[name]; o.isOld(pod) && !isReady(pod) {
			o.replace(name)
		}
		if !isReady(o.byNode[name]) {
			room--
		}
	}
	for _, name := range names {
		switch {
		case !o.isOld(o.byNode[name]):
		case daemonutil.AllowsSurge(o.set):
			if !o.surge(name) {
				return
			}
		case room > 0:
			o.replace(name)
			if !isReady(o.byNode[name]) {
				room--
			}
		}
	}
}

func (o *daemonRollout) replace(node string) {
	o.remove(keyOf(pods, o.byNode[node]))
	o.isRefused = false // The deletion may have made room in a quota.
	o.byNode[node] = o.surged[node]
	if o.byNode[node] == nil {
		o.byNode[node] = o.createOn(node)
	}
}

// surge deletes a Node's old Pod once its new one is ready, and reports whether it has.
func (o *daemonRollout) surge(node string) bool {
	next := o.surged[node]
	if next == nil {
		next = o.createOn(node)
	}
	if !isReady(next) {
		return false
	}
	o.remove(keyOf(pods, o.byNode[node]))
	o.byNode[node] = next
	return true
}

type daemonCounts struct{ wanted, scheduled, updated, ready int32 }

func (o *daemonRollout) count() daemonCounts {
	counts := daemonCounts{wanted: int32(len(o.byNode))}
	for _, pod := range o.byNode {
		if pod == nil {
			continue
		}
		counts.scheduled++
		if !o.isOld(pod) {
			counts.updated++
		}
		if isReady(pod) {
			counts.ready++
		}
	}
	return counts
}

func (r *round) reportDaemonSet(record *storage.Record, counts daemonCounts) {
	r.set(record.Key, encode(&appsv1.DaemonSetStatus{
		ObservedGeneration:     generationOf(record),
		CollisionCount:         decode[appsv1.DaemonSet](record).Status.CollisionCount,
		DesiredNumberScheduled: counts.wanted,
		CurrentNumberScheduled: counts.scheduled,
		UpdatedNumberScheduled: counts.updated,
		NumberReady:            counts.ready,
		NumberAvailable:        counts.ready,
		NumberUnavailable:      counts.wanted - counts.ready,
	}), "status")
}
