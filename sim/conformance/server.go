package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/testing/essence"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/scenario"
)

// A realServer takes the simulator's requests.
type realServer struct {
	client  *discovery.DiscoveryClient
	cluster *apiclient.Cluster
	// touched are the URLs of the objects that are this replay's own.
	touched []string
	served  map[string][]metav1.APIResource
	// requiresNamespaces is set if the scenario creates its own namespaces.
	requiresNamespaces bool
	// testsAdmission is set if a request may depend on admission having seen the one before.
	testsAdmission bool
}

func connect(config *rest.Config) (*realServer, error) {
	config = rest.CopyConfig(config)
	config.QPS = -1
	config.WarningHandler = rest.NoWarnings{}
	client, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	cluster, err := apiclient.NewCluster(config)
	return &realServer{client: client, cluster: cluster, served: map[string][]metav1.APIResource{}}, err
}

func mustEncode[T any](value T) []byte {
	encoded, _ := json.Marshal(value) // It came from JSON.
	return encoded
}

func (s *realServer) request(method, url string) *rest.Request {
	request := s.client.RESTClient().Verb(method).AbsPath(url).MaxRetries(0)
	return request.SetHeader("Accept", "application/json").SetHeader("Content-Type", "application/json")
}

// get returns nil for an object that cannot be read.
func (s *realServer) get(ctx context.Context, url string) (found object) {
	if body, err := s.request(http.MethodGet, url).DoRaw(ctx); err == nil {
		_ = kjson.Unmarshal(body, &found)
	}
	return found
}

// collection returns the URL of an object's collection. For a kind that is not served, that gives a 404.
func (s *realServer) collection(ctx context.Context, o *unstructured.Unstructured) string {
	base := "/apis/" + o.GetAPIVersion()
	if o.GetAPIVersion() == "v1" {
		base = "/api/v1"
	}
	if s.served[base] == nil {
		if list, err := s.client.ServerResourcesForGroupVersion(o.GetAPIVersion()); err == nil {
			s.served[base] = list.APIResources
		}
	}
	for _, resource := range s.served[base] {
		if resource.Kind != o.GetKind() || strings.Contains(resource.Name, "/") {
			continue
		}
		if !resource.Namespaced {
			return path.Join(base, resource.Name)
		}
		namespace := cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
		if namespace != metav1.NamespaceDefault && !s.requiresNamespaces { // If this fails, so does the request.
			s.request(http.MethodPost,
				"/api/v1/namespaces").Body(mustEncode(object{"metadata": object{"name": namespace}})).Do(ctx)
		}
		return path.Join(base, "namespaces", namespace, resource.Name)
	}
	return path.Join(base, "unserved")
}

func (s *realServer) prepare(ctx context.Context, from *scenario.Scenario) error {
	s.requiresNamespaces = from.Options.RequireNamespaces
	s.testsAdmission = s.testsAdmission || s.requiresNamespaces
	var objects []*unstructured.Unstructured
	for _, schema := range from.Options.Schemas {
		documents, err := manifest.Parse(schema)
		if err != nil || !mergeschema.IsCRD(documents[0]) {
			return errors.Join(errors.New("a server takes no schemas but CRDs"), err)
		}
		objects = append(objects, &unstructured.Unstructured{Object: documents[0]})
	}
	for i, o := range append(objects, from.Objects...) {
		o = o.DeepCopy()
		o.SetResourceVersion("")
		o.SetUID("")
		requests := []sim.Request{{Verb: sim.Create, Object: o}}
		if i >= len(objects) {
			requests = append(requests, restoring(o)...)
		}
		for _, request := range requests {
			a, err := s.do(ctx, request)
			if err == nil && a.Status != nil && request.Subresource == "" {
				err = errors.New(a.Status.Message)
			}
			if err != nil {
				return fmt.Errorf("setting up %s %q: %w", o.GetKind(), o.GetName(), err)
			}
		}
	}
	return nil
}

func (s *realServer) do(ctx context.Context, r sim.Request) (a answer, err error) {
	collection := s.collection(ctx, r.Object)
	url := path.Join(collection, r.Object.GetName())
	if r.Verb == sim.Mutate || r.Object.GetName() == "" {
		return a, errors.New("a mutate, or an object without a name, cannot be compared")
	}
	before := s.get(ctx, url)
	sameObject := func(other string) bool {
		return path.Base(other) == path.Base(url) && path.Base(path.Dir(other)) == path.Base(collection)
	}
	if before != nil && !slices.ContainsFunc(s.touched, sameObject) {
		return a, fmt.Errorf("%s is already there, and is not this scenario's to change", url)
	}
	s.touched = append(s.touched, url)

	result := s.build(r, collection, url, before).Do(ctx)
	for _, warning := range result.Warnings() {
		a.Warnings = append(a.Warnings, warning.Text)
	}
	if status := (*apierrors.StatusError)(nil); errors.As(result.Error(), &status) {
		a.Outcome = sim.Rejected
		a.Status = &status.ErrStatus
		if apierrors.HasStatusCause(status, metav1.CauseTypeFieldManagerConflict) {
			a.Outcome = sim.Conflict
		}
		return a, nil
	}
	body, err := result.Raw()
	if err != nil || r.Verb == sim.Delete {
		return answer{Outcome: sim.Deleted, Warnings: a.Warnings}, err
	}
	err = kjson.Unmarshal(body, &a.Object)
	if r.Subresource == "scale" {
		a.Object = s.get(ctx, url)
	}
	switch {
	case before == nil:
		a.Outcome = sim.Created
	case jsonvalue.Equal(essence.Of(before, string(body)), essence.Of(a.Object, string(body))):
		a.Outcome = sim.Unchanged
	default:
		a.Outcome = sim.Configured
	}
	if err != nil || r.DryRun {
		return a, err
	}
	return a, s.catchUp(ctx, a.Object)
}

// catchUp waits until an object that has been written bears on the next request.
func (s *realServer) catchUp(ctx context.Context, written object) error {
	if mergeschema.IsCRD(written) {
		clear(s.served)
		if err := s.cluster.AwaitCRD(ctx, written); err != nil {
			return err
		}
	} else if !s.testsAdmission || !dump.AdmissionReads(api.RefTo(written).GroupKind()) {
		return nil
	}
	// Nothing tells when a real server's caches have a changed schema or a policy. The simulator has no caches.
	version, err := s.cluster.Version(ctx)
	if err == nil && !strings.HasSuffix(version, "ssa-sim") {
		time.Sleep(1500 * time.Millisecond)
	}
	return err
}

func (s *realServer) build(r sim.Request, collection, url string, current object) *rest.Request {
	sent := r.Object.Object
	if r.Subresource == "scale" {
		sent = object{
			"apiVersion": "autoscaling/v1",
			"kind":       "Scale",
			"metadata":   sent["metadata"],
			"spec":       sent["spec"],
		}
	}
	if r.Verb == sim.Update && r.Object.GetResourceVersion() == "" && current != nil {
		sent = jsonvalue.With(sent, jsonvalue.At(current, "metadata", "resourceVersion"), "metadata", "resourceVersion")
		r.Body = nil
	}
	if r.Body == nil {
		r.Body = mustEncode(sent)
	}
	var request *rest.Request
	url = path.Join(url, r.Subresource)
	switch r.Verb {
	case sim.Create:
		request = s.request(http.MethodPost, collection)
	case sim.Update:
		request = s.request(http.MethodPut, url)
	case sim.Delete:
		request = s.request(http.MethodDelete, url).Param("propagationPolicy", "Background")
		r.Body = nil
	case sim.Apply:
		request = s.request(http.MethodPatch, url).SetHeader("Content-Type",
			string(types.ApplyYAMLPatchType)).Param("force", fmt.Sprint(r.Force))
	default:
		request = s.request(http.MethodPatch, url).SetHeader("Content-Type",
			string(cmp.Or(r.PatchType, types.MergePatchType)))
	}
	if r.DryRun {
		request = request.Param("dryRun", metav1.DryRunAll)
	}
	if r.Verb != sim.Apply { // An apply without a manager is refused.
		r.Manager = cmp.Or(r.Manager, "unknown")
	}
	request = request.Param("fieldManager", r.Manager)
	return request.Param("fieldValidation", cmp.Or(r.FieldValidation, "Strict")).Body(r.Body)
}

// cleanUp deletes what the replay made, the latest first, without waiting for finalizers.
func (s *realServer) cleanUp(ctx context.Context) (failure error) {
	webhooks := slices.DeleteFunc(slices.Clone(s.touched), func(url string) bool {
		return !strings.Contains(url, "webhookconfigurations/")
	})
	for _, url := range slices.Backward(slices.Compact(append(s.touched, webhooks...))) {
		// Webhooks go first, since they may refuse deletes.
		err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, 20*time.Second, true,
			func(ctx context.Context) (bool, error) {
				found := s.get(ctx, url)
				if found != nil && !mergeschema.IsCRD(found) && jsonvalue.At(found, "metadata", "finalizers") != nil {
					s.request(http.MethodPatch, url).SetHeader("Content-Type",
						string(types.MergePatchType)).Body([]byte(`{"metadata":{"finalizers":null}}`)).Do(ctx)
				} else if found["kind"] == "Namespace" && jsonvalue.At(found, "metadata", "deletionTimestamp") != nil {
					s.request(http.MethodPut, url+"/finalize").Body(mustEncode(jsonvalue.With(found, nil, "spec",
						"finalizers"))).Do(ctx)
				}
				if found != nil {
					s.request(http.MethodDelete, url).Param("gracePeriodSeconds", "0").Param("propagationPolicy",
						"Background").Do(ctx)
				}
				return found == nil || s.get(ctx, url) == nil, nil
			})
		if err != nil {
			failure = errors.Join(failure, fmt.Errorf("deleting %s: %w", url, err))
		}
	}
	return failure
}

// restoring returns the requests that give a created object the status and the owners of a live one.
func restoring(live *unstructured.Unstructured) (requests []sim.Request) {
	entries := fieldset.ManagedFields(live.Object)
	if entries == nil {
		entries = []any{object{}} // This clears them.
	}
	if status := live.Object["status"]; status != nil {
		body := mustEncode(object{"status": status})
		requests = append(requests, sim.Request{Verb: sim.Patch, Object: live, Subresource: "status", Body: body})
	}
	body := mustEncode(object{"metadata": object{"managedFields": entries}})
	return append(requests, sim.Request{Verb: sim.Patch, Object: live, Body: body})
}
