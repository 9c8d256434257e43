package readthrough

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/server"
)

// A Front serves a simulator as the cluster that it reads through to.
type Front struct {
	source    *Source
	simulator *sim.Simulator
	survey    dump.Survey
	// simulated serves the simulator itself.
	simulated http.Handler
	backend   Backend
	contacted atomic.Bool

	mu sync.Mutex
	// redefined has the resources whose CRDs the run has written, and which are served as the simulator has them.
	redefined sets.Set[schema.GroupResource]
}

// A Backend carries out the requests that a [Front] does not answer itself.
type Backend interface {
	// Admit refuses a request that its user may not make, and otherwise returns the one to serve.
	Admit(*http.Request, *apirequest.RequestInfo, api.Ref) (*http.Request, error)
	Do(context.Context, sim.Request) (sim.Result, error)
}

// NewFront returns the handler for a simulator that reads from a source.
func NewFront(source *Source, simulator *sim.Simulator, backend Backend) (_ *Front, err error) {
	f := &Front{
		source:    source,
		simulator: simulator,
		survey:    source.survey,
		backend:   backend,
		redefined: sets.New[schema.GroupResource](),
	}
	f.simulated = server.New(simulator,
		server.Options{Write: backend.Do, OnWrite: f.noteWrite, OnFailure: f.noteFailure})
	for _, apiVersion := range f.survey.Undiscovered {
		source.Unchecked.Add("the APIs that the cluster could not describe, which the client was not told of",
			apiVersion)
	}
	f.survey.Discovery, err = source.discovery()
	return f, err
}

// Contacted reports whether any request has come.
func (f *Front) Contacted() bool { return f.contacted.Load() }

// passOpenAPI passes on no header but Accept, since another might choose a user.
func (f *Front) passOpenAPI(w http.ResponseWriter, r *http.Request) error {
	if f.source.cluster.client == nil {
		f.simulated.ServeHTTP(w, r)
		return nil
	}
	document, err := f.source.cluster.openAPIDocument(r)
	if apierrors.IsNotFound(err) {
		return err
	}
	if err != nil {
		return f.source.Refuse(r.Context(), fmt.Errorf("reading %s: %w", r.URL.Path, err))
	}
	w.Header().Set("Content-Type", document.ContentType)
	_, _ = w.Write(document.Body) // A client that has gone cannot be told.
	return nil
}

func (f *Front) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.contacted.Store(true)
	if !apihttp.IsWatch(r) {
		defer context.AfterFunc(r.Context(), f.source.noteHangUp)()
	}
	info, err := apihttp.RequestInfo(r)
	if err == nil {
		err = f.serve(w, r, info)
	}
	if err != nil {
		apihttp.RespondWithError(w, err)
	}
}

func (f *Front) serve(w http.ResponseWriter, r *http.Request, info *apirequest.RequestInfo) error {
	cleaned := path.Clean(r.URL.Path)
	root, rest, _ := strings.Cut(strings.TrimPrefix(cleaned, "/"), "/")
	switch {
	case info.IsResourceRequest:
		return f.serveResource(w, r, info)
	case apihttp.IsDiscovery(info):
		if !apihttp.ServeDiscovery(w, r, f.discovery()) {
			return f.notServed(r, rest)
		}
	case root == "openapi":
		return f.passOpenAPI(w, r)
	case root == "version" && f.survey.Version != nil:
		apihttp.Respond(w, http.StatusOK, f.survey.Version)
	case slices.Contains([]string{"version", "healthz", "livez", "readyz"}, root):
		f.simulated.ServeHTTP(w, r)
	default:
		return f.source.Refuse(r.Context(), fmt.Errorf("the command needs %s, which is not simulated", cleaned))
	}
	return nil
}

func (f *Front) notServed(r *http.Request, apiVersion string) error {
	if slices.Contains(f.survey.Undiscovered, apiVersion) {
		return f.source.Refuse(r.Context(), fmt.Errorf("the cluster could not say what %s has", apiVersion))
	}
	return apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false)
}

func (f *Front) serveResource(w http.ResponseWriter, r *http.Request, info *apirequest.RequestInfo) error {
	asked := schema.GroupVersionResource{Group: info.APIGroup, Version: info.APIVersion, Resource: info.Resource}
	resource, isServed := f.resource(asked)
	if !isServed {
		return f.notServed(r, asked.GroupVersion().String())
	}
	if info.Subresource == "log" && strings.HasPrefix(r.UserAgent(), "Helm/") {
		f.source.Unchecked.Add("the logs of hooks, which Helm only prints", "")
		return nil
	}
	if apihttp.NeedsKubelet(info) || info.Verb == "proxy" {
		return f.source.Refuse(r.Context(), fmt.Errorf("the command needs %s/%s, and no container runs", info.Resource,
			cmp.Or(info.Subresource, info.Verb)))
	}
	ref := api.NewRef(apihttp.KindOf(resource), info.Namespace, info.Name)
	if !resource.Namespaced {
		ref.Namespace = ""
	}
	r, err := f.backend.Admit(r, info, ref)
	if err != nil {
		return err
	}
	if err := f.source.CheckNotAssumed(r.Context(), ref); err != nil {
		return err
	}
	if _, err := f.simulator.Type(ref.GVK()); errors.Is(err, ErrUnknown) { // This reads the kind's CRD.
		return err
	}
	if _, isSimulated := f.simulator.Resource(asked); !isSimulated {
		return f.passRead(w, r, info, ref)
	}
	f.simulated.ServeHTTP(w, r)
	return nil
}

// passRead answers for a kind that is not simulated, such as an aggregated API's. No write can have changed it.
func (f *Front) passRead(w http.ResponseWriter, r *http.Request, info *apirequest.RequestInfo, ref api.Ref) error {
	if info.Verb != "get" && info.Verb != "list" || info.Subresource != "" {
		return f.source.Refuse(r.Context(),
			fmt.Errorf("the command would %s %v: that is an aggregated API, or one that is "+
				"not simulated", info.Verb, ref))
	}
	selection := dump.Selection{Of: ref}
	if info.Verb == "list" {
		selection.Of.Name = ""
		selection.Labels = r.URL.Query().Get("labelSelector")
		selection.Fields = r.URL.Query().Get("fieldSelector")
	}
	found, err := f.source.read(r.Context(), selection)
	switch {
	case err != nil:
		return f.source.failToRead(r.Context(), err)
	case info.Verb == "list":
		apihttp.Respond(w, http.StatusOK, api.Object{
			"apiVersion": ref.APIVersion,
			"kind":       ref.Kind + "List",
			"metadata":   api.Object{},
			"items":      append([]api.Object{}, found...),
		})
	case len(found) == 0:
		return apierrors.NewNotFound(schema.GroupResource{Group: info.APIGroup, Resource: info.Resource}, info.Name)
	default:
		apihttp.Respond(w, http.StatusOK, found[0])
	}
	return nil
}

func (f *Front) noteFailure(r *http.Request, err error) {
	if errors.Is(err, api.ErrConversionWebhook) {
		f.source.Fail(fmt.Errorf("%s needs a conversion webhook, which is not called", r.URL.Path))
	}
}
