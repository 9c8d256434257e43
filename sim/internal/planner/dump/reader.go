package dump

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"k8s.io/apimachinery/pkg/fields"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
)

// These reasons for an api.Unread are no failure of the cluster. Dumps store them.
const (
	// Forbidden is for a read that the user may not make.
	Forbidden = "forbidden"
	noCRD     = "no CRD to be had"
)

// A Reader reads from a cluster what it is asked for, once, and never writes. It is safe for concurrent use.
//
// A read that is answered with an error gives an api.Unread, and is noted in the Survey. Any other error means that
// the server cannot be reached.
type Reader struct {
	cluster *apiclient.Cluster
	// isBuiltIn reports a kind whose schema need not be read.
	isBuiltIn func(schema.GroupVersionKind) bool
	// reads maps a Selection, a scan, or the GroupKind of a schema, to a function that reads it once.
	reads sync.Map
	ahead readAhead
	// timeout is the first read that got no answer. The result is unknown by then, so no other is waited for.
	timeout atomic.Pointer[error]

	mu      sync.Mutex
	survey  Survey
	objects map[api.Ref]api.Object
	schemas sets.Set[*kubeapi.Schema]
}

// NewReader returns a reader whose Survey starts as the given one.
func NewReader(cluster *apiclient.Cluster, survey Survey, isBuiltIn func(schema.GroupVersionKind) bool) *Reader {
	survey.APIVersion = api.SurveyRef.APIVersion
	survey.Kind = api.SurveyRef.Kind
	survey.Format = currentFormat
	survey.HasPods = true
	survey.DiscoveryInOrder = true
	survey.Tracked = map[string][]Tracked{}
	return &Reader{
		cluster:   cluster,
		isBuiltIn: isBuiltIn,
		survey:    survey,
		objects:   map[api.Ref]api.Object{},
		schemas:   sets.New[*kubeapi.Schema](),
	}
}

// Get returns nil for an object that does not exist.
func (r *Reader) Get(ctx context.Context, ref api.Ref) (api.Object, error) {
	found, err := r.Read(ctx, Selection{Of: ref})
	if len(found) == 0 {
		return nil, err
	}
	return found[0], err
}

// Read gets an object or lists a collection, with the schema of its kind.
func (r *Reader) Read(ctx context.Context, selection Selection) ([]api.Object, error) {
	read, _ := r.reads.LoadOrStore(selection, sync.OnceValues(func() ([]api.Object, error) {
		found, err := r.fetch(ctx, selection)
		return found, r.record(selection, found, err)
	}))
	return read.(func() ([]api.Object, error))()
}

// locate fails at once after a timeout.
func (r *Reader) locate(ctx context.Context, ref api.Ref) (kubeapi.Address, error) {
	if err := r.timeout.Load(); err != nil {
		return kubeapi.Address{}, *err
	}
	return r.cluster.Locate(ctx, ref)
}

func (r *Reader) noteTimeout(err error) {
	if errors.Is(err, context.DeadlineExceeded) {
		r.timeout.CompareAndSwap(nil, new(errors.New("it was not tried, since an earlier read got no answer")))
	}
}

func (r *Reader) fetch(ctx context.Context, selection Selection) (found []api.Object, err error) {
	at, err := r.locate(ctx, selection.Of)
	if apierrors.IsBadRequest(err) && kubeapi.IsAnswer(err) {
		return nil, nil // No object can have such a name.
	}
	if err != nil {
		return nil, err
	}
	if _, err := r.describe(ctx, at); err != nil {
		return nil, err
	}
	if found, isKnown := r.ahead.answer(ctx, at, selection); isKnown {
		return found, nil
	}
	found, err = send(ctx, at, selection)
	if apierrors.IsForbidden(err) && kubeapi.IsAnswer(err) {
		return r.fetchForbidden(ctx, at, err)
	}
	return found, err
}

// send makes one get, or one list.
func send(ctx context.Context, at kubeapi.Address, selection Selection) (found []api.Object, err error) {
	if at.Name != "" {
		object, err := at.Get(ctx)
		if object == nil {
			return nil, err
		}
		return []api.Object{object}, nil
	}
	for object, err := range at.Each(ctx, kubeapi.Query{Labels: selection.Labels, Fields: selection.Fields}) {
		if err != nil {
			return nil, err
		}
		found = append(found, object)
	}
	return found, nil
}

// fetchForbidden tries what else a role may allow. One for all kinds cannot have get, which would include pods/exec,
// and none can be bound in a namespace that does not exist yet.
func (r *Reader) fetchForbidden(ctx context.Context, at kubeapi.Address, refusal error) ([]api.Object, error) {
	if name := at.Name; name != "" {
		at.Name = ""
		found, err := send(ctx, at, Selection{Fields: fields.OneTermEqualSelector("metadata.name", name).String()})
		if err == nil {
			return found, nil
		}
	}
	if at.Namespace != "" {
		namespace, readErr := r.Get(apiclient.ForPlanner(ctx), api.NamespaceRef(at.Namespace))
		if namespace == nil && readErr == nil {
			return nil, nil
		}
	}
	return nil, refusal
}

// record notes an answer, and returns the error that the caller gets.
func (r *Reader) record(selection Selection, found []api.Object, err error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if api.IsNotServed(err) {
		if kind := selection.Of.At("", ""); !slices.Contains(r.survey.NotServed, kind) {
			r.survey.NotServed = append(r.survey.NotServed, kind)
		}
	} else if err != nil {
		return r.recordFailure(selection.Of, err)
	}
	if selection == (Selection{Of: selection.Of}) {
		r.survey.Searched = append(r.survey.Searched, selection.Of)
	} else {
		r.survey.Selected = append(r.survey.Selected, selection)
	}
	r.keep(found...)
	return err
}

func (r *Reader) recordFailure(ref api.Ref, err error) error {
	r.noteTimeout(err)
	if !errors.As(err, new(apierrors.APIStatus)) || apierrors.IsUnauthorized(err) {
		return fmt.Errorf("reading %v: %w", ref, err)
	}
	unread := unreadFor(ref, err)
	r.survey.Unread = append(r.survey.Unread, unread)
	return unread
}

func unreadFor(ref api.Ref, err error) api.Unread {
	unread := api.Unread{What: ref, Reason: err.Error()}
	code := api.StatusOf(err).Code
	switch {
	case apierrors.IsUnexpectedServerError(err):
		unread.Reason = fmt.Sprintf("an answer with the status %d, which is not the API server's", code)
	case apierrors.IsForbidden(err):
		unread.Reason = Forbidden
	case kubeapi.IsAnswer(err):
		unread.Reason = fmt.Sprintf("status %d: %v", code, err)
	}
	return unread
}

// keep holds on to the first that was read of each object.
func (r *Reader) keep(objects ...api.Object) {
	for _, object := range objects {
		if ref := api.RefTo(object); r.objects[ref] == nil {
			r.objects[ref] = object
		}
	}
}

// Describe returns the CRD of a kind that is not built in, or else its OpenAPI documents.
func (r *Reader) Describe(ctx context.Context, gvk schema.GroupVersionKind) ([]api.Object, error) {
	at, err := r.locate(ctx, api.NewRef(gvk, "", ""))
	if err != nil {
		return nil, err
	}
	return r.describe(ctx, at)
}

// describe adds the schema of a kind that is not built in.
func (r *Reader) describe(ctx context.Context, at kubeapi.Address) ([]api.Object, error) {
	if r.isBuiltIn(at.GVK()) {
		return nil, nil
	}
	read, _ := r.reads.LoadOrStore(at.GVK().GroupKind(), sync.OnceValues(func() ([]api.Object, error) {
		described, err := r.cluster.Schemas.Of(apiclient.ForPlanner(ctx), at)
		if err != nil {
			return nil, err
		}
		r.keepSchema(at, described)
		return described.Documents, nil
	}))
	return read.(func() ([]api.Object, error))()
}

func (r *Reader) keepSchema(at kubeapi.Address, described *kubeapi.Schema) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(described.Documents) == 1 && mergeschema.IsCRD(described.Documents[0]) {
		r.keep(described.Documents...)
		return
	}
	if r.schemas.Has(described) {
		return
	}
	r.schemas.Insert(described)
	r.survey.Schemas = append(r.survey.Schemas, described.Documents...)
	rules := api.Ref{APIVersion: at.GVK().GroupVersion().String(), Kind: "the validation rules of " + at.Resource.Group}
	r.survey.Unread = append(r.survey.Unread, api.Unread{What: rules, Reason: noCRD})
}

// Survey returns what has been asked so far.
func (r *Reader) Survey() Survey {
	r.mu.Lock()
	defer r.mu.Unlock()
	survey := r.survey
	survey.Dependents = maps.Clone(survey.Dependents)
	survey.Tracked = maps.Clone(survey.Tracked)
	return survey
}

// Objects returns what has been found so far, in order.
func (r *Reader) Objects() (objects []api.Object) {
	r.mu.Lock()
	defer r.mu.Unlock()
	byName := func(a, b api.Ref) int {
		return cmp.Or(strings.Compare(a.String(), b.String()), strings.Compare(a.APIVersion, b.APIVersion))
	}
	for _, ref := range slices.SortedFunc(maps.Keys(r.objects), byName) {
		objects = append(objects, r.objects[ref])
	}
	return objects
}

// Options say what a dump has.
type Options struct {
	// ShowSecrets keeps the values of Secrets, which are otherwise redacted.
	ShowSecrets bool
	// WithoutDiscovery is for the dump of manifests, which do not ask what the cluster serves.
	WithoutDiscovery bool
}

// Documents returns the dump as JSON: the Survey, and then the objects.
func (r *Reader) Documents(options Options) ([][]byte, error) {
	survey := r.Survey().inOrder()
	survey.Redacted = !options.ShowSecrets
	if options.WithoutDiscovery {
		survey.Version = nil
		survey.Discovery = nil
		survey.DiscoveryInOrder = false
		survey.Undiscovered = nil
	}
	heading, err := json.Marshal(survey)
	if err != nil {
		return nil, err
	}
	objects := r.Objects()
	known := secret.Know(objects...)
	documents, err := parallel.Map(objects, func(object api.Object) (_ []byte, err error) {
		if survey.Redacted {
			object, err = known.Redact(object)
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(object)
	})
	return append([][]byte{heading}, documents...), err
}
