package release

import (
	"context"
	"slices"
	"sync"
)

// Upstream keeps its feature gates and its CEL version in globals. So any number of requests may run under one
// release, and the releases take turns in the order in which their requests arrive.
var queue struct {
	mu      sync.Mutex
	current *Release
	running int
	waiting []*waiter
}

// A waiter is a request whose release does not have the turn.
type waiter struct {
	release  *Release
	admitted bool
	// asleep is locked until the wait is over. A channel or a Cond could not be shared among synctest bubbles.
	asleep sync.Mutex
}

// A turn is one request's share of its release's time.
type turn struct {
	release *Release

	mu sync.Mutex
	// pauses counts the webhooks that the request is waiting for.
	pauses int
}

type turnKey struct{}

// Enter makes upstream's code behave as the release does, until leave is called. It fails if the context ends
// first. A request within a request must enter with the context that Enter returned, or it may wait for itself.
func (r *Release) Enter(ctx context.Context) (entered context.Context, leave func(), err error) {
	if ctx.Value(turnKey{}) != nil {
		return ctx, func() {}, nil
	}
	if err := r.acquire(ctx); err != nil {
		return nil, nil, err
	}
	return context.WithValue(ctx, turnKey{}, &turn{release: r}), finish, nil
}

// Hold is Enter for a short step that has no context, and starts no request of its own.
func (r *Release) Hold() (leave func()) {
	_ = r.acquire(context.Background()) // This context never ends.
	return finish
}

// Pause gives up the turn while a request waits for a webhook, which may itself use a simulator of any release.
// The caller must have entered. Upstream calls conversion webhooks without the request's context, but one at a time.
func (r *Release) Pause(ctx context.Context) (resume func()) {
	t, found := ctx.Value(turnKey{}).(*turn)
	if !found {
		t = &turn{release: r}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pauses++
	if t.pauses == 1 {
		finish()
	}
	return t.resume
}

// PauseIfEntered is Pause for a caller who may not have entered.
func (r *Release) PauseIfEntered(ctx context.Context) (resume func()) {
	if ctx.Value(turnKey{}) == nil {
		return func() {}
	}
	return r.Pause(ctx)
}

// Outside returns a context for code that may use another simulator, and must then wait for a turn of its own.
func Outside(ctx context.Context) context.Context { return context.WithValue(ctx, turnKey{}, nil) }

func (t *turn) resume() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.pauses--
	if t.pauses == 0 {
		t.release.Hold()
	}
}

func (r *Release) acquire(ctx context.Context) error {
	w := r.startOrQueue()
	if w == nil {
		return nil
	}
	stop := context.AfterFunc(ctx, w.giveUp)
	defer stop()
	w.asleep.Lock()
	if !w.admitted {
		return ctx.Err()
	}
	return nil
}

// startOrQueue returns nil if the request may run at once.
func (r *Release) startOrQueue() *waiter {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if len(queue.waiting) == 0 && r.mayRun() {
		r.start()
		return nil
	}
	w := &waiter{release: r}
	w.asleep.Lock()
	queue.waiting = append(queue.waiting, w)
	return w
}

func (r *Release) mayRun() bool { return queue.running == 0 || queue.current == r }

func (r *Release) start() {
	if queue.current != r {
		r.emulate(queue.current)
		queue.current = r
	}
	queue.running++
}

func finish() {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	queue.running--
	admitNext()
}

func (w *waiter) giveUp() {
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if w.admitted {
		return
	}
	queue.waiting = slices.DeleteFunc(queue.waiting, func(other *waiter) bool { return other == w })
	w.asleep.Unlock()
	admitNext()
}

// admitNext starts the first waiter if it may run, together with all the others of its release.
func admitNext() {
	if len(queue.waiting) == 0 || !queue.waiting[0].release.mayRun() {
		return
	}
	next := queue.waiting[0].release
	for _, w := range queue.waiting {
		if w.release == next {
			next.start()
			w.admitted = true
			w.asleep.Unlock()
		}
	}
	queue.waiting = slices.DeleteFunc(queue.waiting, func(w *waiter) bool { return w.admitted })
}
