// Package dryrun has a real server judge each write of a plan, so that its webhooks and its settings count.
//
// The server knows nothing of the run's earlier writes. So an answer that may rest on those is not taken, and the write
// is listed as not checked.
package dryrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
)

// An Asker is safe for concurrent use.
type Asker struct {
	client *apiclient.Cluster
	source *readthrough.Source

	mu sync.Mutex
	// written has the objects that the run has changed.
	written       map[api.Key]api.Ref
	disagreements map[api.Key][]string
	// pods has the judgement of each Pod of a controller, by its content.
	pods map[string]*sim.Judgement
}

// New returns an asker for a real cluster.
func New(cluster *readthrough.Cluster, source *readthrough.Source) (*Asker, error) {
	config := readthrough.ConfigOf(cluster)
	if config == nil {
		return nil, errors.New("a dump cannot make a dry run")
	}
	config, err := Only(config)
	if err != nil {
		return nil, err
	}
	const patience = time.Minute // A server gives a request no longer.
	config.Timeout = cmp.Or(config.Timeout, patience)
	client, err := apiclient.NewCluster(config)
	return &Asker{
		client:        client,
		source:        source,
		written:       map[api.Key]api.Ref{},
		disagreements: map[api.Key][]string{},
		pods:          map[string]*sim.Judgement{},
	}, err
}

// Disagreements says where the server has differed from the simulator. The asker may be nil.
func (a *Asker) Disagreements(ref api.Ref) []string {
	if a == nil {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.disagreements[ref.Key()]
}

// A question is one write, with what the simulator alone makes of it.
type question struct {
	*Asker
	ref     api.Ref
	request sim.Request
	// before has the cluster as the write finds it.
	before *sim.Simulator
	own    sim.Result
	ownErr error
}

// Judge is a sim.Judge.
func (a *Asker) Judge(ctx context.Context, fork *sim.Simulator, request sim.Request) (*sim.Judgement, error) {
	q := question{Asker: a, ref: api.RefTo(request.Object.Object), request: request, before: fork}
	isByController := request.Manager == managers.Controllers
	if readthrough.IsTrial(ctx) || isByController && q.ref.Kind != "Pod" && q.ref.Kind != "PersistentVolumeClaim" {
		return nil, nil
	}
	if isByController && q.ref.Kind == "Pod" {
		return q.askAboutPod(ctx)
	}
	q.own, q.ownErr = fork.Fork().Do(readthrough.Trial(ctx), request)
	q.ref.Name = cmp.Or(q.ref.Name, api.Metadata(api.Unwrap(request.Decoded), "name"))
	judgement, err := q.ask(ctx)
	isChange := q.own.Outcome != sim.Unchanged && (q.ownErr == nil || judgement != nil && judgement.Mutated != nil)
	if err == nil && isChange && !request.DryRun {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.written[q.ref.Key()] = q.ref
	}
	return judgement, err
}

// askAboutPod asks once for the Pods of a template. It lets the server choose a name, which a real Pod may have now.
func (q question) askAboutPod(ctx context.Context) (*sim.Judgement, error) {
	q.request.Object = api.Wrap(jsonvalue.With(q.request.Object.Object, nil, "metadata", "name"))
	q.request.Body, _ = json.Marshal(q.request.Object.Object) // It was encoded as JSON.
	q.ref.Name = q.request.Object.GetGenerateName() + "*"
	q.mu.Lock()
	judgement := q.pods[string(q.request.Body)]
	q.mu.Unlock()
	if judgement != nil {
		return judgement, nil
	}
	judgement, err := q.ask(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.pods[string(q.request.Body)] = judgement
	return judgement, err
}

// The reasons why a write is not checked.
const (
	restsOnRun  = "which rests on what the run has yet to create or change"
	isForbidden = "which was forbidden"
	isNotMade   = "which it does not make of this request"
)

func (q question) ask(ctx context.Context) (*sim.Judgement, error) {
	resource, isServed := q.source.Resource(q.ref.GVK())
	request, isPossible := q.forServer()
	switch {
	case !slices.Contains(honoursDryRun, request.Subresource):
		return q.notChecked(isNotMade)
	case !isServed || !isPossible || q.hasWritten(api.CRDRef(resource.Name+"."+resource.Group)):
		return q.notChecked(restsOnRun)
	}
	answer, err := send(ctx, q.client.At(resource, q.ref.Namespace, q.ref.Name), request)
	switch {
	case err == nil:
		return q.accepted(answer), nil
	case api.Unanswered(err) || apierrors.IsTooManyRequests(err) || !kubeapi.IsAnswer(err) ||
		apierrors.IsUnauthorized(err):
		return nil, q.source.Refuse(ctx, fmt.Errorf("%v: the server's dry run got no answer", q.ref))
	case q.ownErr != nil && api.StatusOf(q.ownErr).Code == api.StatusOf(err).Code:
		return &sim.Judgement{NewWebhooks: q.newWebhooks()}, nil
	}
	if why := q.doubt(ctx, err); why != "" {
		return q.notChecked(why)
	}
	q.disagree("the server refuses what the simulator accepts")
	return nil, err
}

// forServer returns the request itself. For an object that the run has changed, it is an update to the new result.
func (q question) forServer() (_ sim.Request, isPossible bool) {
	request := q.request
	original := q.source.Original(q.ref)
	switch {
	case !q.hasWritten(q.ref) || q.own.Previous == nil:
		return request, true
	case string(q.own.Previous.GetUID()) != api.Metadata(original, "uid") || q.ownErr != nil:
		return request, false
	case request.Verb == sim.Delete || request.Subresource != "" || q.own.Object == nil:
		return request, true
	}
	version := api.Metadata(original, "resourceVersion")
	return sim.Request{
		Verb:            sim.Update,
		Object:          api.Wrap(jsonvalue.With(q.own.Object.Object, version, "metadata", "resourceVersion")),
		Manager:         request.Manager,
		FieldValidation: metav1.FieldValidationIgnore,
	}, true
}

func (q question) accepted(answer api.Answer) *sim.Judgement {
	judgement := &sim.Judgement{Warnings: answer.Warnings, NewWebhooks: q.newWebhooks()}
	switch {
	case q.request.Verb == sim.Delete || q.request.Subresource != "":
	case q.own.Object == nil:
		judgement.Mutated = answer.Object
		if apierrors.IsInvalid(q.ownErr) {
			q.disagree("the server accepts it")
		}
	default:
		if found := disagreements(q.own, answer.Object); found != nil {
			judgement.Mutated = answer.Object
			q.disagree(found...)
		}
	}
	return judgement
}

// notChecked says nothing of Helm's records, which it updates just after it has created them.
func (q question) notChecked(why string) (*sim.Judgement, error) {
	if why != restsOnRun || !helmrelease.IsRecordName(q.ref.Kind, q.ref.Name) {
		q.source.Unchecked.Add("the server's dry run, "+why, q.ref.String())
	}
	return nil, nil
}

func (q question) disagree(sentences ...string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.disagreements[q.ref.Key()] = sentences
}

func (a *Asker) hasWritten(ref api.Ref) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	_, has := a.written[ref.Key()]
	return has
}

func (a *Asker) allWritten() []api.Ref {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.written))
}

func (a *Asker) newWebhooks() (names []string) {
	for _, ref := range a.allWritten() {
		if strings.HasSuffix(ref.Kind, "WebhookConfiguration") {
			names = append(names, ref.Name)
		}
	}
	return names
}
