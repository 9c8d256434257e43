package dump

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/apiclient"
)

// readAhead has the answers to questions that have yet to be asked. They are in no dump until they are. One that has
// failed is dropped, and asked again if it is wanted.
type readAhead struct {
	// early maps a Selection to a function that sends it once.
	early sync.Map
	// collections maps the Ref of a kind in a namespace to its *collectionReads.
	collections sync.Map
}

type earlyRead = func() ([]api.Object, error)

// ReadAhead starts some reads, and does not wait for them.
func (r *Reader) ReadAhead(ctx context.Context, refs ...api.Ref) {
	var reads []earlyRead
	for _, ref := range refs {
		selection := Selection{Of: ref}
		read := sync.OnceValues(func() ([]api.Object, error) {
			at, err := r.locate(ctx, ref)
			if err != nil {
				return nil, err
			}
			return send(ctx, at, selection)
		})
		_, wasAsked := r.reads.Load(selection)
		if _, isUnderWay := r.ahead.early.LoadOrStore(selection, read); !wasAsked && !isUnderWay {
			reads = append(reads, read)
		}
	}
	const leftToOthers = 2
	go func() {
		_, _ = parallel.MapLimited(apiclient.MostInFlight-leftToOthers, reads, func(read earlyRead) (bool, error) {
			_, err := read()
			return err == nil, ctx.Err()
		})
	}()
}

// collectionReads are those of one kind in one namespace.
type collectionReads struct {
	count atomic.Int64
	list  sync.Once
	// byName has the whole collection, or is nil.
	byName map[string]api.Object
}

// readsBeforeList is the number of single reads after which a list is tried in place of more.
const readsBeforeList = 3

func (a *readAhead) answer(ctx context.Context, at kubeapi.Address, wanted Selection) (_ []api.Object, isKnown bool) {
	if read, isEarly := a.early.Load(wanted); isEarly {
		found, err := read.(earlyRead)()
		return found, err == nil
	}
	if at.Namespace == "" || wanted.Fields != "" || at.Name == "" && wanted.Labels == "" {
		return nil, false
	}
	stored, _ := a.collections.LoadOrStore(wanted.Of.At(at.Namespace, ""), &collectionReads{})
	c := stored.(*collectionReads)
	if c.count.Add(1) <= readsBeforeList {
		return nil, false
	}
	// Secrets are large, and none is read that nobody wants. Their names still show which do not exist.
	onlyNames := secret.IsKind(wanted.Of.APIVersion, wanted.Of.Kind)
	c.list.Do(func() { c.byName = listIfShort(ctx, at, onlyNames) })
	found, isKnown := c.find(wanted)
	return found, isKnown && (!onlyNames || found == nil)
}

// listIfShort gives up after one page, so that a crowded namespace costs one request.
func listIfShort(ctx context.Context, at kubeapi.Address, onlyMetadata bool) map[string]api.Object {
	at.Name = ""
	objects, areAll, _ := at.FirstPage(ctx, kubeapi.Query{OnlyMetadata: onlyMetadata})
	if !areAll {
		return nil
	}
	byName := map[string]api.Object{}
	for _, object := range objects {
		byName[api.Metadata(object, "name")] = object
	}
	return byName
}

func (c *collectionReads) find(wanted Selection) (found []api.Object, isKnown bool) {
	selector, err := labels.Parse(wanted.Labels)
	if c.byName == nil || err != nil {
		return nil, false
	}
	names := []string{wanted.Of.Name}
	if wanted.Of.Name == "" {
		names = slices.Sorted(maps.Keys(c.byName))
	}
	for _, name := range names {
		if object := c.byName[name]; object != nil && selector.Matches(labels.Set(api.Wrap(object).GetLabels())) {
			found = append(found, object)
		}
	}
	return found, true
}
