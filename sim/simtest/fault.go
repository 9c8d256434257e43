package simtest

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	apirequest "k8s.io/apiserver/pkg/endpoints/request"
)

// A Fault befalls the requests that match it. An empty field matches any.
type Fault struct {
	// Verb is as in RBAC: get, list, watch, create, update, patch, delete or deletecollection.
	Verb string
	// Resource is a plural, with its subresource if any: "pods", or "pods/status".
	Resource string
	// Name is the one in the URL, which a create lacks.
	Namespace, Name string
	// Nth picks one of the matching requests, from 1. With 0, all are picked.
	Nth int

	// Delay holds the request up before it is served.
	Delay time.Duration
	// Err is answered in place of the request, with its Status if it has one.
	Err error
	// LoseReply has the request served, and the client told that the connection broke.
	LoseReply bool
}

type injected struct {
	Fault
	matches int
}

// Inject adds a fault, and returns a function that removes it.
func (c *Cluster) Inject(fault Fault) (remove func()) {
	if c == nil {
		return func() {}
	}
	added := &injected{Fault: fault}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.faults = append(c.faults, added)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.faults = slices.DeleteFunc(c.faults, func(f *injected) bool { return f == added })
	}
}

// ExpireWatches ends each open watch with 410, so that its informer lists again.
func (c *Cluster) ExpireWatches() {
	if c.Simulator() == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expire()
	c.epoch, c.expire = context.WithCancel(c.ctx)
}

func (f Fault) befalls(r *apirequest.RequestInfo) bool {
	matches := func(wanted, actual string) bool { return wanted == "" || wanted == actual }
	return r.IsResourceRequest &&
		matches(f.Verb, r.Verb) &&
		matches(f.Resource, path.Join(r.Resource, r.Subresource)) &&
		matches(f.Namespace, r.Namespace) &&
		matches(f.Name, r.Name)
}

// faultFor counts a request, and returns all that befalls it, with the epoch of watches that it belongs to.
func (c *Cluster) faultFor(r *apirequest.RequestInfo) (sum Fault, epoch context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.faults {
		if !f.befalls(r) {
			continue
		}
		f.matches++
		if f.Nth == 0 || f.Nth == f.matches {
			sum.Delay += f.Delay
			sum.Err = cmp.Or(sum.Err, f.Err)
			sum.LoseReply = sum.LoseReply || f.LoseReply
		}
	}
	return sum, c.epoch
}
