package dump

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
)

// A Node is the little that a Survey keeps of one.
type Node struct {
	Name          string              `json:"name"`
	Labels        map[string]string   `json:"labels,omitempty"`
	Taints        []corev1.Taint      `json:"taints,omitempty"`
	Unschedulable bool                `json:"unschedulable,omitempty"`
	Allocatable   corev1.ResourceList `json:"allocatable,omitempty"`
}

// AllNodes names the Nodes.
var AllNodes = api.Ref{APIVersion: "v1", Kind: "Node"}

// Object returns the Node as the scheduler's functions take it.
func (n Node) Object() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: n.Name, Labels: n.Labels},
		Spec:       corev1.NodeSpec{Taints: n.Taints, Unschedulable: n.Unschedulable},
		Status:     corev1.NodeStatus{Allocatable: n.Allocatable},
	}
}

// nodeRead is the key of the read of the Nodes.
type nodeRead struct{}

// Nodes lists the Nodes, once.
func (r *Reader) Nodes(ctx context.Context) ([]Node, error) {
	read, _ := r.reads.LoadOrStore(nodeRead{}, sync.OnceValues(func() ([]Node, error) {
		nodes, err := r.listNodes(apiclient.ForPlanner(ctx))
		r.mu.Lock()
		defer r.mu.Unlock()
		if err != nil {
			return nil, r.recordFailure(AllNodes, err)
		}
		r.survey.Nodes = &nodes
		return nodes, nil
	}))
	return read.(func() ([]Node, error))()
}

func (r *Reader) listNodes(ctx context.Context) ([]Node, error) {
	at, err := r.locate(ctx, AllNodes)
	if err != nil {
		return nil, err
	}
	nodes := []Node{}
	for object, err := range at.Each(ctx, kubeapi.Query{}) {
		if err != nil {
			return nil, err
		}
		var node Node
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(api.Object{
			"name":          api.Metadata(object, "name"),
			"labels":        jsonvalue.At(object, "metadata", "labels"),
			"taints":        jsonvalue.At(object, "spec", "taints"),
			"unschedulable": jsonvalue.At(object, "spec", "unschedulable"),
			"allocatable":   jsonvalue.At(object, "status", "allocatable"),
		}, &node)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}
