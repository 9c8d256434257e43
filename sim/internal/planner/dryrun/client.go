package dryrun

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
)

// Only returns a configuration whose clients can send nothing but dry runs.
func Only(config *rest.Config) (*rest.Config, error) {
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return onlyDryRuns{next: next, prefix: strings.TrimSuffix(base.Path, "/")}
	})
	return config, nil
}

type onlyDryRuns struct {
	next http.RoundTripper
	// prefix is the path under which the server has its API.
	prefix string
}

// honoursDryRun has the subresources that are sent. Others, such as exec, proxy and eviction, may ignore the parameter.
var honoursDryRun = []string{"", "status", "scale"}

func (t onlyDryRuns) RoundTrip(r *http.Request) (*http.Response, error) {
	cleaned := &url.URL{Path: strings.TrimPrefix(path.Clean(r.URL.Path), t.prefix)}
	info, err := apihttp.RequestInfo(&http.Request{Method: r.Method, URL: cleaned})
	isWrite := err == nil && info.IsResourceRequest && slices.Contains(honoursDryRun, info.Subresource) &&
		slices.Contains([]string{"create", "update", "patch", "delete"}, info.Verb)
	isDryRun := slices.Equal(r.URL.Query()["dryRun"], []string{metav1.DryRunAll})
	// A server takes a deletion's options from its body, if it has one, and not from the query.
	hasOtherOptions := r.Method == http.MethodDelete && r.Body != nil && r.Body != http.NoBody
	if !isWrite || !isDryRun || hasOtherOptions || r.Header.Get("Upgrade") != "" {
		return nil, fmt.Errorf("a plan only makes dry runs, and does not send %s %s", r.Method, r.URL.Path)
	}
	return t.next.RoundTrip(r)
}

// send makes the dry run of a request.
func send(ctx context.Context, at kubeapi.Address, request sim.Request) (api.Answer, error) {
	method, contentType := http.MethodPatch, string(cmp.Or(request.PatchType, types.MergePatchType))
	switch request.Verb {
	case sim.Delete:
		return kubeapi.Send(ctx, at.Request(http.MethodDelete, "").Param("dryRun", metav1.DryRunAll))
	case sim.Create:
		method, contentType = http.MethodPost, runtime.ContentTypeJSON
		at.Name = ""
	case sim.Update:
		method, contentType = http.MethodPut, runtime.ContentTypeJSON
	case sim.Apply:
		contentType = string(types.ApplyYAMLPatchType)
	default:
	}
	if request.Body == nil {
		request.Body, _ = json.Marshal(request.Object.Object) // It was decoded from JSON.
	}
	call := at.Request(method, request.Subresource).
		SetHeader("Content-Type", contentType).
		Param("dryRun", metav1.DryRunAll).
		Param("fieldManager", request.Manager).
		Param("fieldValidation", cmp.Or(request.FieldValidation, metav1.FieldValidationStrict)).
		Body(request.Body)
	if request.Verb == sim.Apply {
		call = call.Param("force", strconv.FormatBool(request.Force))
	}
	return kubeapi.Send(ctx, call)
}
