package child

import (
	"context"
	cryptorand "crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/request"
	"github.com/ssa-sim/ssa-sim/internal/api"
)

// A guard lets in the requests that have a token, and knows when their writes have finished.
type guard struct {
	token string
	next  http.Handler
	// otherContexts has the name of each context that is refused, by its token.
	otherContexts map[string]string
	refused       atomic.Pointer[string]
	contacted     atomic.Bool

	// While probing is set, the guard answers every request itself. The probe's own read has probeMark in its URL.
	probing   atomic.Bool
	probeMark string
	probeCame atomic.Bool

	// requests counts all that have come. watches and others count those that are under way.
	requests, watches, others atomic.Int64

	// writing is held for reading by each write that is under way.
	writing sync.RWMutex
	closed  bool
}

func newGuard(token string, next http.Handler) *guard {
	mark := "ssa-sim-probe-" + strings.ToLower(cryptorand.Text()[:8])
	return &guard{token: token, next: next, otherContexts: map[string]string{}, probeMark: mark}
}

// refuseContext returns the token for a context that is not to be used.
func (g *guard) refuseContext(name string) (token string) {
	token = cryptorand.Text()
	g.otherContexts[token] = name
	return token
}

// refusal returns nil unless a context has been refused.
func (g *guard) refusal() error {
	name := g.refused.Load()
	if name == nil {
		return nil
	}
	return fmt.Errorf("the command has switched to the context %q, and ssa-sim leads to one cluster only: "+
		"choose it with --context before the --", *name)
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	r.Header.Del("Authorization")
	name, isOtherContext := g.otherContexts[token]
	switch {
	case isOtherContext:
		g.refused.CompareAndSwap(nil, &name)
		status := api.StatusOf(apierrors.NewBadRequest(g.refusal().Error()))
		responsewriters.WriteRawJSON(http.StatusBadRequest, status, w)
	case subtle.ConstantTimeCompare([]byte(token), []byte(g.token)) == 0:
		http.Error(w, "Unauthorized", http.StatusUnauthorized)
	case g.probing.Load():
		g.answerProbe(w, r)
	default:
		g.pass(w, r)
	}
}

// answerProbe gives an answer that does for a version, which Helm asks for first, and for an empty list.
func (g *guard) answerProbe(w http.ResponseWriter, r *http.Request) {
	if strings.Contains(r.URL.String(), g.probeMark) {
		g.probeCame.Store(true)
	}
	responsewriters.WriteRawJSON(http.StatusOK, struct{}{}, w)
}

func (g *guard) pass(w http.ResponseWriter, r *http.Request) {
	g.contacted.Store(true)
	g.requests.Add(1)
	underWay := &g.others
	if request.IsWatch(r) {
		underWay = &g.watches
	}
	underWay.Add(1)
	defer underWay.Add(-1)
	if r.Method != http.MethodGet {
		g.writing.RLock()
		defer g.writing.RUnlock()
		if g.closed {
			http.Error(w, "the command has ended", http.StatusServiceUnavailable)
			return
		}
	}
	g.next.ServeHTTP(w, r)
}

func (g *guard) close() {
	g.writing.Lock()
	defer g.writing.Unlock()
	g.closed = true
}

// stallTime is how long a command may do nothing but watch a cluster in which only its own writes change anything.
const stallTime = 10 * time.Second

var errStalled = errors.New(
	"the command waits, with no timeout, for a change that never comes in the simulated cluster")

// onStall calls stalled once the command has only watched for a while, unless the context ends first.
func (g *guard) onStall(ctx context.Context, stalled func()) {
	var seen int64
	quietSince := time.Now()
	err := wait.PollUntilContextCancel(ctx, stallTime/20, false, func(context.Context) (bool, error) {
		if requests := g.requests.Load(); requests != seen || g.others.Load() > 0 || g.watches.Load() == 0 {
			seen = requests
			quietSince = time.Now()
		}
		return time.Since(quietSince) > stallTime, nil
	})
	if err == nil {
		stalled()
	}
}
