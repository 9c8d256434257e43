package workloads

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	resourcehelper "k8s.io/component-helpers/resource"
	schedulingcorev1 "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	daemonutil "k8s.io/kubernetes/pkg/controller/daemon/util"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A nodeList has the Nodes, in the order of their names. They may have only their labels, taints and sizes.
type nodeList struct {
	items   []*corev1.Node
	byName  map[string]*corev1.Node
	isKnown bool
}

// allNodes returns those of the source, with the writes to them.
func (r *round) allNodes() *nodeList {
	r.mu.Lock()
	list := r.nodes
	r.mu.Unlock()
	if list != nil {
		return list
	}
	list = &nodeList{byName: map[string]*corev1.Node{}}
	var read []*corev1.Node
	read, list.isKnown = r.server.ReadNodes(r.ctx)
	for _, node := range read {
		if !r.store().Knows(storage.Query{Key: keyOf(nodes, node)}) {
			list.byName[node.Name] = node
		}
	}
	for record := range r.store().Latest().List(nodes, "") {
		list.byName[record.Key.Name] = decode[corev1.Node](record)
	}
	for _, name := range slices.Sorted(maps.Keys(list.byName)) {
		list.items = append(list.items, list.byName[name])
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.nodes = list
	return list
}

// schedule returns a Node that a Pod would fit if it were empty, or "". An autoscaler may add one, so none is a risk.
func (r *round) schedule(root *storage.Record, pod *corev1.Pod) string {
	if len(pod.Spec.SchedulingGates) > 0 {
		r.risk(root, obstacle{cause: errors.New("its Pods wait until something removes their scheduling gates")})
		return ""
	}
	if pod.Spec.NodeName != "" {
		return ""
	}
	list := r.allNodes()
	candidates := list.items
	if target, err := daemonutil.GetTargetNodeName(pod); err == nil && list.byName[target] != nil {
		candidates = []*corev1.Node{list.byName[target]}
	}
	affinity := nodeaffinity.GetRequiredNodeAffinity(pod)
	requests := resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})
	reasons := sets.New[string]()
	for _, node := range candidates {
		reason := misfit(pod, affinity, requests, node)
		if reason == "" {
			return node.Name
		}
		reasons.Insert(reason)
	}
	if len(reasons) > 0 {
		cause := errors.New("no Node fits a Pod of it: " + strings.Join(sets.List(reasons), ", "))
		r.risk(root, obstacle{cause: cause})
	}
	return ""
}

// misfit returns the scheduler's reason why a Pod cannot go on a Node, or "".
func misfit(
	pod *corev1.Pod, affinity nodeaffinity.RequiredNodeAffinity, requests corev1.ResourceList, node *corev1.Node,
) string {
	if matches, _ := affinity.Match(node); !matches {
		return "node(s) didn't match Pod's node affinity/selector"
	}
	taints := node.Spec.Taints
	if node.Spec.Unschedulable {
		taints = append(slices.Clip(taints),
			corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	repels := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	tolerations := pod.Spec.Tolerations
	_, isRepelled := schedulingcorev1.FindMatchingUntoleratedTaint(logr.Discard(), taints, tolerations, repels, true)
	if isRepelled {
		return "node(s) had untolerated taint(s)"
	}
	for _, name := range slices.Sorted(maps.Keys(requests)) {
		if room := node.Status.Allocatable[name]; room.Cmp(requests[name]) < 0 {
			return "Insufficient " + string(name)
		}
	}
	return ""
}
