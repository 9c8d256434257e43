package simtest

import (
	"cmp"
	"context"
	"slices"
	"strings"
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

// fateOf counts a request, and returns all that befalls it, with the epoch of watches that it belongs to.
func (c *Cluster) fateOf(r *apirequest.RequestInfo) (fate Fault, epoch context.Context) {
	resource := strings.TrimSuffix(r.Resource+"/"+r.Subresource, "/")
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.faults {
		if !r.IsResourceRequest || cmp.Or(f.Verb, r.Verb) != r.Verb || cmp.Or(f.Resource, resource) != resource || cmp.Or(f.Namespace, r.Namespace) != r.Namespace || cmp.Or(f.Name, r.Name) != r.Name {
			continue
		}
		if f.matches++; f.Nth == 0 || f.Nth == f.matches {
			fate.Delay, fate.Err, fate.LoseReply = fate.Delay+f.Delay, cmp.Or(fate.Err, f.Err), fate.LoseReply || f.LoseReply
		}
	}
	return fate, c.epoch
}
