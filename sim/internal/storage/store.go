// Package storage holds a simulator's objects, behind its only lock.
package storage

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/third_party/forked/golang/btree"
)

// The history keeps this many commits, or fewer if their objects are large.
const (
	historyLength = 2048
	historyBytes  = 32 << 20
)

// Key names a stored object.
type Key struct {
	Resource        schema.GroupResource
	Namespace, Name string
}

func (k Key) less(other Key) bool {
	switch {
	case k.Resource.Resource != other.Resource.Resource:
		return k.Resource.Resource < other.Resource.Resource
	case k.Resource.Group != other.Resource.Group:
		return k.Resource.Group < other.Resource.Group
	case k.Namespace != other.Namespace:
		return k.Namespace < other.Namespace
	}
	return k.Name < other.Name
}

// A Commit is one write. Before is nil for a creation, and After for a deletion.
type Commit struct {
	Key           Key
	Revision      int64
	Before, After *Record
}

func (c Commit) size() int { return cmp.Or(c.After, c.Before).Size }

// Store is safe for concurrent use.
type Store struct {
	mu sync.Mutex
	// records has each object under its key, and under those of its indexKeys.
	records  *btree.BTree[entry]
	revision int64
	// history has every commit after the revision oldest, in order.
	history     []Commit
	historySize int
	oldest      int64
	// changed, if somebody is waiting, is closed by the next write.
	changed chan struct{}
}

type entry struct {
	key    Key
	record *Record
}

// New returns an empty store.
func New() *Store {
	return &Store{records: btree.New(8, func(a, b entry) bool { return a.key.less(b.key) }), revision: 1, oldest: 1}
}

// Fork returns, in constant time, a store with the same objects.
func (s *Store) Fork() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Store{records: s.records.Clone(), revision: s.revision, oldest: s.revision}
}

// Revision returns that of the last write.
func (s *Store) Revision() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision
}

// Get returns nil for an object that does not exist.
func (s *Store) Get(key Key) *Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.get(key)
}

func (s *Store) get(key Key) *Record {
	found, _ := s.records.Get(entry{key: key})
	return found.record
}

// Reservation is the key under which Get finds the object that holds something which only one may have.
func Reservation(what string) Key {
	return Key{Resource: schema.GroupResource{Resource: "/reserved"}, Name: what}
}

// Swap replaces before with after, either of which may be nil, and gives after its
// revision. It fails if another write came first, or has taken what after reserves.
func (s *Store) Swap(before, after *Record) (Commit, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := cmp.Or(after, before).Key
	if s.get(key) != before {
		return Commit{}, false
	}
	for _, what := range after.reserved() {
		if holder := s.get(Reservation(what)); holder != nil && !slices.Contains(before.reserved(), what) {
			return Commit{}, false
		}
	}
	if after != nil {
		after.setRevision(s.revision + 1)
	}
	return s.put(key, after), true
}

// Restore stores records at once. Those that have a resourceVersion keep it.
func (s *Store) Restore(records []*Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range records {
		s.revision = max(s.revision, record.Revision())
	}
	for _, record := range records {
		if record.Revision() == 0 {
			record.setRevision(s.revision + 1)
		}
		s.put(record.Key, record)
	}
}

func (s *Store) put(key Key, record *Record) Commit {
	s.revision++
	commit := Commit{Key: key, Revision: s.revision, Before: s.get(key), After: record}
	for _, indexed := range commit.Before.indexKeys() {
		s.records.Delete(entry{key: indexed})
	}
	for _, indexed := range record.indexKeys() {
		s.records.ReplaceOrInsert(entry{indexed, record})
	}
	if record == nil {
		s.records.Delete(entry{key: key})
	} else {
		s.records.ReplaceOrInsert(entry{key, record})
	}
	if commit.Before != nil {
		commit.Before.Internal.object.Store(nil) // The history needs only the JSON, most of which it shares.
	}
	s.remember(commit)
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	return commit
}

func (s *Store) remember(commit Commit) {
	s.history, s.historySize = append(s.history, commit), s.historySize+commit.size()
	for len(s.history) > 2*historyLength || s.historySize > historyBytes && len(s.history) > 1 {
		s.oldest, s.historySize = s.history[0].Revision, s.historySize-s.history[0].size()
		s.history[0] = Commit{}
		s.history = s.history[1:]
	}
}

// Since is the feed. It returns the commits after a revision, and a channel that
// is closed when there are more. It fails with 410 if some are forgotten.
func (s *Store) Since(revision int64) ([]Commit, <-chan struct{}, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	later, err := s.since(revision)
	return slices.Clone(later), s.changed, err
}

func (s *Store) since(revision int64) ([]Commit, error) {
	if revision < s.oldest {
		return nil, apierrors.NewResourceExpired(fmt.Sprintf("too old resource version: %d (%d)", revision, s.oldest))
	}
	first, _ := slices.BinarySearchFunc(s.history, revision+1, func(c Commit, revision int64) int { return cmp.Compare(c.Revision, revision) })
	return s.history[first:], nil
}

// A Snapshot is the objects at one revision. Reading it holds up no writer.
type Snapshot struct {
	Revision int64
	records  *btree.BTree[entry]
}

// Latest returns the objects as they are now.
func (s *Store) Latest() Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Snapshot{s.revision, s.records.Clone()}
}

// AsOf returns the objects as they were at a revision that is still in the history.
func (s *Store) AsOf(revision int64) (Snapshot, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	later, err := s.since(revision)
	records := s.records.Clone()
	for _, commit := range slices.Backward(later) {
		if commit.Before == nil {
			records.Delete(entry{key: commit.Key})
		} else {
			records.ReplaceOrInsert(entry{commit.Key, commit.Before})
		}
	}
	return Snapshot{revision, records}, err
}

// List yields in order the objects of a resource in a namespace, or in all if it is empty.
func (s Snapshot) List(resource schema.GroupResource, namespace string) iter.Seq[*Record] {
	return s.ListAfter(Key{Resource: resource, Namespace: namespace}, namespace)
}

// ListAfter is List for the objects that follow a key.
func (s Snapshot) ListAfter(after Key, namespace string) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		s.records.AscendGreaterOrEqual(entry{key: after}, func(e entry) bool {
			within := e.key.Resource == after.Resource && (namespace == "" || e.key.Namespace == namespace)
			return within && (e.key == after || yield(e.record))
		})
	}
}

// byOwner is the index of owner references. Its namespaces are the owners' uids.
var byOwner = schema.GroupResource{Resource: "/owned"}

// Dependents yields the objects that name a uid as an owner.
func (s Snapshot) Dependents(uid string) iter.Seq[*Record] { return s.List(byOwner, uid) }

// Resources yields each resource that has an object.
func (s Snapshot) Resources(yield func(schema.GroupResource) bool) {
	const afterAllNamespaces = "\xff"
	for from, found := (Key{Resource: schema.GroupResource{Resource: "0"}}), true; found; { // The indexes sort before it.
		found = false
		s.records.AscendGreaterOrEqual(entry{key: from}, func(e entry) bool {
			from, found = Key{Resource: e.key.Resource, Namespace: afterAllNamespaces}, true
			return false
		})
		if found && !yield(from.Resource) {
			return
		}
	}
}

// Has reports whether a namespace, or if it is empty the store, has an object of a resource.
func (s *Store) Has(resource schema.GroupResource, namespace string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for range (Snapshot{records: s.records}).List(resource, namespace) {
		return true
	}
	return false
}
