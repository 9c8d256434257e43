package workloads

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// This file decides what a write makes dirty.

// NoticeWrite takes a commit that these controllers have not made.
func (c *Controllers) NoticeWrite(commit storage.Commit) {
	c.noticeAny(commit)
	c.noticeSupply(commit)
	key := commit.Key
	if commit.After == nil || isDeleted(commit.After) {
		c.noticeDeletion(commit)
		return
	}
	c.noticeSupplier(commit.After)
	isNewSpec := commit.Before == nil || !jsonvalue.Equal(commit.Before.Content["spec"], commit.After.Content["spec"])
	if isWorkload(key) && isNewSpec {
		c.touch(commit.After)
	}
	// A write of the status alone is left as it is, so that a test may set its own.
	if isSynced(key) && (isNewSpec || generationOf(commit.Before) != generationOf(commit.After)) {
		c.enqueue(key)
	}
}

// touch also reads the workload's Pods now, since requests read concurrently, and only one of them syncs.
func (c *Controllers) touch(workload *storage.Record) {
	root := c.rootOf(workload)
	c.locked(func(m *memory) {
		m.touched.Insert(root.Key)
		if root == workload {
			m.assumed.Delete(root.Key)
			delete(m.risks, root.Key)
		}
	})
	c.readPods(root)
	if root != workload {
		c.enqueue(root.Key)
	}
}

// noticeDeletion has a controller replace what it has lost.
func (c *Controllers) noticeDeletion(commit storage.Commit) {
	if commit.Before == nil || !isWorkload(commit.Key) || !IsActive(commit.Before.Content) {
		return
	}
	if owner := c.controllerOf(commit.Before); owner != nil && !isDeleted(owner) {
		root := c.rootOf(owner)
		c.locked(func(m *memory) { m.touched.Insert(root.Key) })
		c.enqueue(owner.Key)
	}
}

// noticeAny takes every commit.
func (c *Controllers) noticeAny(commit storage.Commit) {
	if commit.After == nil {
		c.locked(func(m *memory) { delete(m.blocked, commit.Key) })
	}
	if commit.Key.Resource == pods {
		c.noticeDisruption(cmp.Or(commit.After, commit.Before))
	}
	mayServeWebhook := commit.Key.Resource == services || commit.Key.Resource == pods && commit.After != nil
	if mayServeWebhook {
		c.retry(func(o obstacle) bool { return o.byWebhook })
	}
	if commit.Key.Resource == nodes {
		c.mu.Lock()
		c.nodes = nil
		c.mu.Unlock()
	}
	c.replenishQuotas(commit)
}

// noticeSupply tries again whatever a commit may help, as the controllers of a cluster do all the time.
func (c *Controllers) noticeSupply(commit storage.Commit) {
	key := commit.Key
	if key.Resource == secrets || key.Resource == configMaps {
		had, has := keysOf(commit.Before), keysOf(commit.After)
		hasLost := commit.After == nil || !has.IsSuperset(had)
		if commit.Before != nil && hasLost && !helmrelease.IsRecord(commit.Before.Content) {
			c.locked(func(m *memory) { m.withdrawn.Insert(key) })
		}
		if commit.After == nil || commit.Before != nil && had.IsSuperset(has) {
			c.retry(func(o obstacle) bool { return o.byPolicy })
			return
		}
	}
	if decidesAdmission(key.Resource) && key.Resource != quotas || isNamedByPods(key.Resource) {
		c.supply(key)
		return
	}
	c.retry(func(o obstacle) bool { return o.byPolicy && !isWorkload(key) && key.Resource != quotas })
}

func (c *Controllers) supply(key storage.Key) {
	c.retry(func(o obstacle) bool {
		return o.byPolicy || o.missing == key || o.isRefusal && decidesAdmission(key.Resource)
	})
	var idle []storage.Key
	c.locked(func(m *memory) {
		m.supplied.Insert(key)
		idle = sortedKeys(m.idle)
	})
	for _, workload := range idle {
		c.wake(c.store().Peek(workload), key)
	}
}

func (c *Controllers) retry(mayPass func(obstacle) bool) {
	var keys []storage.Key
	c.locked(func(m *memory) {
		for key, o := range m.blocked {
			if mayPass(o) {
				keys = append(keys, key)
			}
		}
	})
	c.enqueue(sortedKeys(sets.New(keys...))...)
}

// NoticeInterest takes an object that a client has read, or has written without a change. A workload that is stuck goes
// on only if the run supplies something that it may be waiting for.
func (c *Controllers) NoticeInterest(record *storage.Record) {
	c.noticeSupplier(record)
	if !isWorkload(record.Key) || IsFinished(record.Content) {
		return
	}
	var supplied []storage.Key
	c.locked(func(m *memory) {
		if !m.touched.Has(record.Key) && !m.idle.Has(record.Key) {
			m.idle.Insert(record.Key)
			supplied = sortedKeys(m.supplied)
		}
	})
	for _, key := range supplied {
		c.wake(record, key)
	}
}

func (c *Controllers) wake(workload *storage.Record, supplied storage.Key) {
	if workload == nil || !mayWaitFor(workload, supplied) || !c.readPods(workload) {
		return
	}
	c.enqueue(workload.Key)
	for child := range c.store().Dependents(workload.Metadata("uid")) {
		if isWorkload(child.Key) {
			c.wake(child, supplied)
		}
	}
}

func mayWaitFor(workload *storage.Record, supplied storage.Key) bool {
	spec := podSpecOf(workload)
	namespace := workload.Key.Namespace
	switch supplied.Resource {
	case serviceAccounts:
		return supplied == accountOf(namespace, spec)
	case priorityClasses:
		return supplied.Name == spec.PriorityClassName
	case handlers.Namespaces:
		return supplied.Name == namespace
	case quotas, limitRanges:
		return supplied.Namespace == namespace
	}
	return slices.ContainsFunc(needsOf(namespace, spec), func(n need) bool { return n.object == supplied })
}
