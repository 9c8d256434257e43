package sim

import (
	"context"
	"encoding/json"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

// A Source is a cluster that a simulator reads through to. What a request or its admission first asks for is read from
// the source, and kept. Writes go to the simulator alone. Package cluster has sources for a real server and for a dump.
//
// The methods may be called concurrently. The simulator keeps the objects that they return.
type Source interface {
	// Read returns the objects that a query asks for, in any version of their kind.
	Read(ctx context.Context, query Query) ([]*unstructured.Unstructured, error)
	// Describe returns the CRD of a kind that is not built in, or else its OpenAPI documents.
	// It returns nothing for a kind that the cluster does not serve.
	Describe(ctx context.Context, kind schema.GroupKind) ([]*unstructured.Unstructured, error)
	// Dependents returns the objects that name an object as their owner, and all that are in it if it is a Namespace.
	Dependents(ctx context.Context, owner *unstructured.Unstructured) ([]*unstructured.Unstructured, error)
	// Stored is told of each object that was read: of its fields that the schema lacks, or else why it cannot be
	// stored. It returns the error that the request gets.
	Stored(object *unstructured.Unstructured, warnings []string, err error) error
	// HasPods is false for a source that knows nothing of Pods. Workloads are then taken to be ready without any.
	HasPods() bool
	// Nodes returns the Nodes with their labels, taints and allocatable sizes, and false if they are not known.
	Nodes(ctx context.Context) ([]*corev1.Node, bool)
	// HasUnreadParameters reports whether a read of something that a policy takes as its parameter has failed.
	HasUnreadParameters() bool
}

// A Query asks a [Source] for one object or, without a name, for those that match its selectors. It is Optional if the
// simulator goes on when the read fails, as it does for what only admission needs.
type Query = api.Query

// A Judge asks the cluster that a simulator stands in for about a write. It gets a fork as the write will find it. Its
// error is the write's own. With a Judgement, the cluster's webhooks count as called. With neither, it could not say.
type Judge func(ctx context.Context, fork *Simulator, request Request) (*Judgement, error)

// A Judgement has a cluster's result as Mutated, unless that is the simulator's own. NewWebhooks names the webhook
// configurations that the cluster has not called, since it does not have them as the simulator does.
type Judgement = api.Judgement

func (s *Simulator) asking(judge Judge) func(context.Context, *handlers.Server, handlers.Request) (*Judgement, error) {
	return func(ctx context.Context, server *handlers.Server, r handlers.Request) (*Judgement, error) {
		fork := *s
		fork.server = server.Fork()
		fork.controllers = s.controllers.For(fork.server, false)
		object := api.NewRef(r.Kind, r.Namespace, r.Name).Stub()
		if r.Body == nil && r.Content != nil && r.Subresource != registry.Scale {
			object = api.InNamespace(r.Content, r.Namespace)
		} else if r.Body == nil && r.Content != nil {
			r.Body, _ = json.Marshal(r.Content) // It is JSON.
		}
		return judge(ctx, &fork, Request{
			Verb:               r.Verb,
			Object:             api.Wrap(object),
			Body:               r.Body,
			Decoded:            api.Wrap(r.Decoded),
			PatchType:          r.PatchType,
			Manager:            r.Manager,
			Force:              r.Force,
			DryRun:             r.DryRun,
			Subresource:        r.Subresource,
			FieldValidation:    r.FieldValidation,
			PropagationPolicy:  ptr.Deref(r.Deletion.PropagationPolicy, ""),
			GracePeriodSeconds: r.Deletion.GracePeriodSeconds,
			User:               authenticationv1.UserInfo{Username: r.User.GetName(), Groups: r.User.GetGroups()},
		})
	}
}
