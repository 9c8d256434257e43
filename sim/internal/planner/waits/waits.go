// Package waits ends a client's wait for something that will not happen.
//
// In a simulated cluster nothing changes but by a write. So a client that only watches or polls an unfinished object
// would sit out its timeout. It is told as a cluster would tell it in the end, so that it goes on to its rollback.
package waits

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
)

// The times after which a wait is given up.
const (
	// silence is how long a client must have done nothing but wait. Its workloads then time out.
	silence = 3 * time.Second
	// reaction is how long Helm then has, before its reads are refused. A StatefulSet has no status for a timeout.
	reaction = time.Second
	// stall is how long any client then has, before it is to be stopped.
	stall = 5 * time.Second
)

// A Guard stands in front of a simulated cluster. It is safe for concurrent use.
type Guard struct {
	next      http.Handler
	simulator *sim.Simulator
	// onWait is called whenever the client seems to wait.
	onWait  func(context.Context)
	stalled chan struct{}
	stop    func()

	mu sync.Mutex
	// busy counts the requests under way that are no watches, and lastActive is when the last one ended.
	busy       int
	lastActive time.Time
	pause      *pause
	// awaited has what was in the way while the client waited.
	awaited map[api.Ref]sim.Problem
}

// A pause is the time between two writes.
type pause struct {
	// polls has the reads of each object, by its path.
	polls map[string]poll
	// refused has the resources that Helm may not read any more.
	refused sets.Set[string]
}

type poll struct {
	first time.Time
	count int
}

func newPause() *pause { return &pause{polls: map[string]poll{}, refused: sets.New[string]()} }

// New returns a guard for the handler of a simulator.
func New(next http.Handler, simulator *sim.Simulator, onWait func(context.Context)) *Guard {
	g := &Guard{
		next:      next,
		simulator: simulator,
		onWait:    onWait,
		stalled:   make(chan struct{}),
		pause:     newPause(),
		awaited:   map[api.Ref]sim.Problem{},
	}
	g.stop = sync.OnceFunc(func() { close(g.stalled) })
	return g
}

// Stalled is closed once a client has gone on waiting in spite of all.
func (g *Guard) Stalled() <-chan struct{} { return g.stalled }

// Awaited returns the problems of the workloads that the client has waited for, as they were then.
func (g *Guard) Awaited() []sim.Problem {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.SortedFunc(maps.Values(g.awaited), func(a, b sim.Problem) int {
		return strings.Compare(a.Workload.String(), b.Workload.String())
	})
}

func (g *Guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	info, err := apihttp.RequestInfo(r)
	if err != nil {
		g.next.ServeHTTP(w, r)
		return
	}
	if info.Verb != "watch" {
		defer g.begin(r.Method != http.MethodGet)()
	}
	if info.IsResourceRequest && r.Method == http.MethodGet {
		g.serveRead(w, r, info)
		return
	}
	g.next.ServeHTTP(w, r)
}

func (g *Guard) begin(isWrite bool) (end func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.busy++
	if isWrite {
		g.pause = newPause()
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.busy--
		g.lastActive = time.Now()
	}
}

func (g *Guard) serveRead(w http.ResponseWriter, r *http.Request, info *apirequest.RequestInfo) {
	if info.Resource == "namespaces" {
		g.onWait(r.Context())
	}
	if info.Verb == "get" && info.Subresource == "" {
		g.notePoll(r, info)
	}
	g.mu.Lock()
	isRefused := g.pause.refused.Has(info.Resource)
	g.mu.Unlock()
	if isRefused {
		cause := errors.New("ssa-sim has ended a wait that cannot succeed")
		apihttp.RespondWithError(w,
			apierrors.NewForbidden(schema.GroupResource{Resource: info.Resource}, info.Name, cause))
		return
	}
	if info.Verb == "watch" {
		ctx, endWatch := context.WithCancel(r.Context())
		defer endWatch()
		r = r.WithContext(ctx)
		g.remember(info)
		go g.followWatch(r, info, endWatch)
	}
	g.next.ServeHTTP(w, r)
}

// notePoll takes three reads of an object, with no write between them, for a wait. A tool reads twice before it writes.
func (g *Guard) notePoll(r *http.Request, info *apirequest.RequestInfo) {
	g.mu.Lock()
	current := g.pause
	p := current.polls[r.URL.Path]
	p.first = cmp.Or(p.first, time.Now())
	p.count++
	current.polls[r.URL.Path] = p
	g.mu.Unlock()
	if p.count < 3 {
		return
	}
	g.onWait(r.Context())
	if g.unfinished(r, info) == nil {
		return
	}
	waited := time.Since(p.first)
	if waited < silence {
		g.remember(info)
		return
	}
	g.timeOut(r, info)
	if isHelm(r) {
		g.refuse(current, info.Resource)
	} else if waited > silence+stall {
		g.stop()
	}
}

func (g *Guard) followWatch(r *http.Request, info *apirequest.RequestInfo, endWatch func()) {
	for r.Context().Err() == nil {
		current := g.awaitSilence(r.Context())
		if current == nil || g.unfinished(r, info) == nil {
			sleep(r.Context(), silence)
			continue
		}
		g.timeOut(r, info)
		if isHelm(r) && g.lasts(r.Context(), current, reaction) {
			g.refuse(current, info.Resource)
			endWatch()
		} else if g.lasts(r.Context(), current, stall) {
			g.stop()
		}
	}
}

// awaitSilence returns nil if the context ends first.
func (g *Guard) awaitSilence(ctx context.Context) *pause {
	for since := time.Now(); sleep(ctx, silence/12); {
		g.mu.Lock()
		isSilent := g.busy == 0 && time.Since(g.lastActive) > silence && time.Since(since) > silence
		current := g.pause
		g.mu.Unlock()
		if isSilent {
			return current
		}
	}
	return nil
}

// lasts reports whether a pause and a context both go on for some time.
func (g *Guard) lasts(ctx context.Context, p *pause, duration time.Duration) bool {
	if !sleep(ctx, duration) {
		return false
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.pause == p
}

func sleep(ctx context.Context, duration time.Duration) (toTheEnd bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(duration):
		return true
	}
}

// isHelm reports the one client that is known to answer a refusal by recording its failure, which is a write.
func isHelm(r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), "Helm/") }

func (g *Guard) refuse(p *pause, resource string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p.refused.Insert(resource)
	go func() {
		if g.lasts(context.Background(), p, stall) {
			g.stop()
		}
	}()
}
