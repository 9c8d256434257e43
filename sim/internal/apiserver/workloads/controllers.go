// Package workloads follows a write to its Pods. It does the work of the controllers of Deployments, ReplicaSets,
// StatefulSets, DaemonSets and Jobs, of the scheduler and the kubelet, and of the controllers of quotas and disruption
// budgets.
//
// A controller only looks at what a write has touched, so an object that was read from a cluster stays as it is. It
// creates through the handlers, so that all admission applies. It stores statuses and scales directly, which is many
// times faster, and leaves no entry in managedFields. No container runs: a Pod that has all that it needs is ready.
package workloads

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	klog "k8s.io/klog/v2"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Controllers are those of one simulator. They are safe for concurrent use.
type Controllers struct {
	server *handlers.Server

	mu sync.Mutex
	// dirty has the objects to sync, in order, and isDirty the same as a set.
	dirty   []storage.Key
	isDirty sets.Set[storage.Key]
	// isSyncing is set while a request works through dirty. The other requests only add to it.
	isSyncing bool
	memory    memory
	// nodes is nil until the scheduler needs them, and after one has changed.
	nodes *nodeList
}

// memory is what the controllers know of the writes so far.
type memory struct {
	// touched has the workloads whose spec or Pods have been written. idle has those that a client has only read, and
	// that were not finished then.
	touched, idle sets.Set[storage.Key]
	// blocked has each Pod that cannot start, and each workload that cannot create a Pod.
	blocked map[storage.Key]obstacle
	// risks has what a workload's Pods have been taken to overcome.
	risks map[storage.Key][]obstacle
	// assumed has the workloads that are taken to be ready without Pods, and rolled those that have started a Pod.
	assumed, rolled sets.Set[storage.Key]
	// supplied has the objects that Pods may have waited for, and withdrawn those that have gone or have lost a key.
	supplied, withdrawn sets.Set[storage.Key]
	suppliers           suppliers
	// peaks has the most that has been used of each quota.
	peaks map[storage.Key]corev1.ResourceList
}

// New returns the controllers of a server.
func New(server *handlers.Server) *Controllers {
	return &Controllers{server: server, isDirty: sets.New[storage.Key](), memory: memory{}.clone()}
}

// For returns the controllers for a fork of the server.
func (c *Controllers) For(fork *handlers.Server) *Controllers {
	c.mu.Lock()
	defer c.mu.Unlock()
	forked := New(fork)
	forked.memory = c.memory.clone()
	return forked
}

func (m memory) clone() memory {
	cloned := memory{
		touched:   m.touched.Clone(),
		idle:      m.idle.Clone(),
		blocked:   map[storage.Key]obstacle{},
		risks:     map[storage.Key][]obstacle{},
		assumed:   m.assumed.Clone(),
		rolled:    m.rolled.Clone(),
		supplied:  m.supplied.Clone(),
		withdrawn: m.withdrawn.Clone(),
		suppliers: m.suppliers.clone(),
		peaks:     maps.Collect(maps.All(m.peaks)),
	}
	maps.Copy(cloned.blocked, m.blocked)
	maps.Copy(cloned.risks, m.risks)
	return cloned
}

// locked runs a function that uses the memory. It must not read through to a cluster.
func (c *Controllers) locked(use func(*memory)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	use(&c.memory)
}

func (c *Controllers) store() *storage.Store { return c.server.StoreOutsideTurn() }

func (c *Controllers) enqueue(keys ...storage.Key) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, key := range keys {
		if !c.isDirty.Has(key) {
			c.isDirty.Insert(key)
			c.dirty = append(c.dirty, key)
		}
	}
}

// A round is the syncs of one request.
type round struct {
	*Controllers
	ctx context.Context
	// follow tells the other controllers of a commit.
	follow func(storage.Commit)
	notes  []api.Note
}

// Settle syncs until nothing is dirty, and hands each commit to follow. If another request is doing that, it returns at
// once, since that request may be waiting for a webhook that has made this one.
func (c *Controllers) Settle(ctx context.Context, follow func(storage.Commit)) []api.Note {
	c.mu.Lock()
	isOurTurn := !c.isSyncing && len(c.dirty) > 0
	c.isSyncing = c.isSyncing || isOurTurn
	c.mu.Unlock()
	if !isOurTurn {
		return nil
	}
	r := &round{Controllers: c, ctx: klog.NewContext(ctx, logr.Discard()), follow: follow}
	for key, more := c.next(); more; key, more = c.next() {
		r.sync(key)
	}
	return r.notes
}

func (c *Controllers) next() (key storage.Key, more bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.dirty) == 0 {
		c.isSyncing = false
		return key, false
	}
	key = c.dirty[0]
	c.dirty = c.dirty[1:]
	c.isDirty.Delete(key)
	return key, true
}

func (r *round) sync(key storage.Key) {
	r.locked(func(m *memory) { delete(m.blocked, key) })
	record := r.store().Peek(key)
	if record == nil || isDeleted(record) {
		return
	}
	switch key.Resource {
	case deployments:
		r.syncDeployment(record)
	case replicaSets, replicationControllers:
		r.syncReplicas(record)
	case statefulSets:
		r.syncStatefulSet(record)
	case daemonSets:
		r.syncDaemonSet(record)
	case jobs:
		r.syncJob(record)
	case cronJobs:
		r.syncCronJob(record)
	case pods:
		r.startPod(record)
	case volumeClaims:
		r.bindVolumeClaim(record)
	case services:
		r.provideLoadBalancer(record)
	case quotas:
		r.syncQuota(record)
	case disruptionBudgets:
		r.syncDisruptionBudget(record)
	}
}

func (r *round) note(note api.Note) {
	if !slices.Contains(r.notes, note) {
		r.notes = append(r.notes, note)
	}
}
