package cluster

import (
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
)

// A backend is a real server, as package deploy uses it.
type backend struct {
	client *Client
	syntax escape.Syntax
}

func (b backend) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	return b.client.cluster.Get(ctx, ref)
}

// Write has the verbs that kubectl uses: apply, merge patch and delete.
func (b backend) Write(ctx context.Context, request sim.Request) (deploy.Result, error) {
	refused := deploy.Result{Result: sim.Result{Outcome: sim.Rejected}, Progress: api.NotWritten}
	at, err := b.client.locate(ctx, api.Unwrap(request.Object))
	if err != nil {
		return refused, err
	}
	switch request.Verb {
	case sim.Apply:
		return b.apply(ctx, at, request)
	case sim.Patch:
		return patch(ctx, at, request)
	case sim.Delete:
		return remove(ctx, at, request)
	}
	return refused, fmt.Errorf("a cluster is not sent a request to %s", request.Verb)
}

func (b backend) apply(ctx context.Context, at kubeapi.Address, request sim.Request) (deploy.Result, error) {
	config, err := jsonvalue.Copy(api.InNamespace(request.Object.Object, at.Namespace))
	if err != nil {
		refused := deploy.Result{Result: sim.Result{Outcome: sim.Rejected}, Progress: api.NotWritten}
		return refused, apierrors.NewBadRequest(err.Error())
	}
	request.Object = api.Wrap(jsonvalue.MapAt(config))
	withDefaults := func(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
		simulator, err := b.client.builtInKinds(ctx)
		if err != nil {
			simulator, _ = sim.New(sim.Options{}) // The default version has nearly the same defaults.
		}
		return simulator.Default(object)
	}
	server := kubeapi.Object{Address: at, Schemas: &b.client.cluster.Schemas}
	how := protocol.Request{Resource: at.Resource.GroupResource(), Syntax: b.syntax, Default: withDefaults}
	return deploy.ApplyOnStock(ctx, server, request, how)
}

func patch(ctx context.Context, at kubeapi.Address, request sim.Request) (deploy.Result, error) {
	body, _, err := manifest.ParseBody(request.Body)
	var answer api.Answer
	if err == nil {
		answer, err = at.Patch(ctx, api.Patch{Type: request.PatchType, Body: body, Manager: request.Manager})
	}
	result := resultOf(request, answer, sim.Configured, err)
	result.Object = api.Wrap(answer.Object)
	return result, err
}

func remove(ctx context.Context, at kubeapi.Address, request sim.Request) (deploy.Result, error) {
	options := metav1.DeleteOptions{
		PropagationPolicy: &request.PropagationPolicy,
		Preconditions:     &request.Preconditions,
	}
	if request.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	answer, err := at.Delete(ctx, options, request.Manager)
	return resultOf(request, answer, sim.Deleted, err), err
}

// resultOf says what became of a single write.
func resultOf(request sim.Request, answer api.Answer, success sim.Outcome, err error) deploy.Result {
	result := deploy.Result{Result: sim.Result{Outcome: success, Warnings: answer.Warnings}, Progress: api.NotWritten}
	if err != nil {
		result.Outcome = sim.Rejected
	}
	switch {
	case request.DryRun:
	case err == nil:
		result.Progress = api.Written
	case api.StatusOf(err).Code >= http.StatusInternalServerError:
		result.Progress = api.PerhapsWritten
	}
	return result
}
