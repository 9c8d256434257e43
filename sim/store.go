package sim

import (
	"maps"
	"strconv"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
)

// historyLength is how many changes are kept, at least, for watches and paged lists.
const historyLength = 2048

// A key names a stored object.
type key struct {
	schema.GroupKind
	types.NamespacedName
}

// A change is one write. before is nil for a creation, and after for a deletion.
type change struct {
	key
	revision      int64
	before, after rules.Object
}

// A store holds objects, which are never changed in place, and their recent history.
type store struct {
	objects  map[schema.GroupKind]map[types.NamespacedName]rules.Object
	revision int64
	// history has every change after the revision oldest, in order.
	history []change
	oldest  int64
	// changed is closed, and replaced, by each write.
	changed chan struct{}
}

func newStore() *store {
	return &store{objects: map[schema.GroupKind]map[types.NamespacedName]rules.Object{}, revision: 1, oldest: 1, changed: make(chan struct{})}
}

func (s *store) fork() *store {
	forked := newStore()
	forked.revision, forked.oldest = s.revision, s.revision
	for kind, objects := range s.objects {
		forked.objects[kind] = maps.Clone(objects)
	}
	return forked
}

func (s *store) get(k key) rules.Object { return s.objects[k.GroupKind][k.NamespacedName] }

// stamped returns object with the revision that the next write will have.
func (s *store) stamped(object rules.Object) rules.Object {
	return atRevision(object, s.revision+1)
}

func atRevision(object rules.Object, revision int64) rules.Object {
	return jsonvalue.With(object, strconv.FormatInt(revision, 10), "metadata", "resourceVersion")
}

// put stores an object, or removes it if it is nil, as the next revision.
func (s *store) put(k key, object rules.Object) {
	s.revision++
	s.history = append(s.history, change{k, s.revision, s.get(k), object})
	if len(s.history) >= 2*historyLength {
		s.oldest = s.history[historyLength-1].revision
		s.history = append([]change(nil), s.history[historyLength:]...)
	}
	switch {
	case object == nil:
		delete(s.objects[k.GroupKind], k.NamespacedName)
	case s.objects[k.GroupKind] == nil:
		s.objects[k.GroupKind] = map[types.NamespacedName]rules.Object{k.NamespacedName: object}
	default:
		s.objects[k.GroupKind][k.NamespacedName] = object
	}
	close(s.changed)
	s.changed = make(chan struct{})
}

// since returns the changes after a revision, or false if some are forgotten.
func (s *store) since(revision int64) ([]change, bool) {
	first := len(s.history)
	for first > 0 && s.history[first-1].revision > revision {
		first--
	}
	return s.history[first:], revision >= s.oldest
}
