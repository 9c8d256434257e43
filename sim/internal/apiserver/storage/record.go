package storage

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
)

// A Record is a stored object. It never changes once it is stored, so forks and readers share it.
type Record struct {
	Key Key
	// Content is the object as JSON, in the version in which it is stored.
	Content map[string]any
	// Size is about what etcd would hold.
	Size int
	// Reserves names what no other object may have, such as a node port.
	Reserves []string
	// HasNewerFields is set if Content has fields that the kind's schema lacks.
	HasNewerFields bool
	// Internal and External are the object as upstream's storages and its listers
	// take it, so that it is decoded at most once for each.
	Internal, External Decoded
	// Decoded is External without managedFields, which the controllers do not read.
	Decoded Decoded
}

// Reserves returns the cluster IPs and node ports that an object holds, if it is a Service.
func Reserves(content api.Object) []string {
	return slices.Collect(maps.Keys(kinds.Reservations(content)))
}

// Decoded holds a Go value that must not be changed.
type Decoded struct {
	object atomic.Pointer[runtime.Object]
}

// Get calls decode unless it has the value.
func (d *Decoded) Get(decode func() (runtime.Object, error)) (runtime.Object, error) {
	if known := d.object.Load(); known != nil {
		return *known, nil
	}
	object, err := decode()
	if err == nil {
		d.Set(object)
	}
	return object, err
}

// Set gives it the value.
func (d *Decoded) Set(object runtime.Object) { d.object.Store(&object) }

// Metadata returns a field of the object's metadata that is a string. The record may be nil.
func (r *Record) Metadata(name string) string {
	if r == nil {
		return ""
	}
	return jsonvalue.TextAt(r.Content, "metadata", name)
}

// Revision returns the object's resourceVersion, or 0.
func (r *Record) Revision() int64 {
	revision, _ := strconv.ParseInt(r.Metadata("resourceVersion"), 10, 62)
	return max(revision, 0)
}

func (r *Record) setRevision(revision int64) { r.setVersion(strconv.FormatInt(revision, 10)) }

func (r *Record) setVersion(version string) {
	if version == "" {
		r.Content = jsonvalue.With(r.Content, nil, "metadata", "resourceVersion")
	} else {
		r.Content = jsonvalue.With(r.Content, version, "metadata", "resourceVersion")
	}
	if internal := r.Internal.object.Load(); internal != nil {
		(*internal).(metav1.Object).SetResourceVersion(version)
	}
}

func (r *Record) reserved() []string {
	if r == nil {
		return nil
	}
	return r.Reserves
}

// indexKeys returns where else than under its own key the store keeps a record, which may be nil.
func (r *Record) indexKeys() (keys []Key) {
	if r == nil {
		return nil
	}
	for _, what := range r.Reserves {
		keys = append(keys, reservation(what))
	}
	for _, owner := range jsonvalue.ListAt(r.Content, "metadata", "ownerReferences") {
		keys = append(keys, Key{Resource: byOwner, Namespace: jsonvalue.TextAt(owner, "uid"), Name: fmt.Sprint(r.Key)})
	}
	return keys
}
