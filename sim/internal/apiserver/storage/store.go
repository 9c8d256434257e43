// Package storage holds a simulator's objects, behind its only lock.
package storage

import (
	"cmp"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/third_party/forked/golang/btree"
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

// The indexes are kept among the objects, as resources whose names sort before firstResource.
var (
	// byReservation has, by name, what only one object may have.
	byReservation = schema.GroupResource{Resource: "/reserved"}
	// byOwner has the owner references. Its namespaces are the owners' uids.
	byOwner       = schema.GroupResource{Resource: "/owned"}
	firstResource = schema.GroupResource{Resource: "0"}
)

func reservation(what string) Key { return Key{Resource: byReservation, Name: what} }

// Store is safe for concurrent use.
type Store struct {
	*state
	// read is set if the store reads through to a cluster.
	read func(Query)
}

type state struct {
	mu sync.Mutex
	// records has each object under its key, and under those of its indexKeys.
	records  *btree.BTree[entry]
	revision int64
	// answered has what a store that reads through need not read again. It is nil for any other store.
	answered *btree.BTree[Query]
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

const degree = 8

// New returns an empty store.
func New() *Store {
	records := btree.New(degree, func(a, b entry) bool { return a.key.less(b.key) })
	return &Store{state: &state{records: records, revision: 1, oldest: 1}}
}

// Fork returns, in constant time, a store with the same objects.
func (s *Store) Fork() *Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	forked := &state{records: s.records.Clone(), revision: s.revision, oldest: s.revision}
	if s.answered != nil {
		forked.answered = s.answered.Clone()
	}
	return &Store{state: forked}
}

// Revision returns that of the last write.
func (s *Store) Revision() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.revision
}

// Get returns nil for an object that does not exist.
func (s *Store) Get(key Key) *Record {
	if key.Name == "" {
		return nil
	}
	s.Learn(Query{Key: key})
	return s.Peek(key)
}

// Peek is Get without reading through.
func (s *Store) Peek(key Key) *Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.get(key)
}

func (s *Store) get(key Key) *Record {
	found, _ := s.records.Get(entry{key: key})
	return found.record
}

// IsReserved reports whether an object holds something that only one may have.
func (s *Store) IsReserved(what string) bool { return s.Peek(reservation(what)) != nil }

// Swap replaces before with after, either of which may be nil, and gives after its revision. It fails if another write
// came first, has taken what after reserves, or has replaced one of the records that must be unchanged.
func (s *Store) Swap(before, after *Record, unchanged ...*Record) (Commit, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := cmp.Or(after, before).Key
	isReplaced := func(record *Record) bool { return s.get(record.Key) != record }
	if s.get(key) != before || slices.ContainsFunc(unchanged, isReplaced) {
		return Commit{}, false
	}
	for _, what := range after.reserved() {
		if s.get(reservation(what)) != nil && !slices.Contains(before.reserved(), what) {
			return Commit{}, false
		}
	}
	if after != nil {
		after.setRevision(s.revision + 1)
	}
	return s.commit(key, after), true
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
		s.commit(record.Key, record)
	}
}

func (s *Store) commit(key Key, record *Record) Commit {
	s.revision++
	commit := Commit{Key: key, Revision: s.revision, Before: s.get(key), After: record}
	s.replace(key, commit.Before, record)
	if commit.Before != nil {
		commit.Before.Internal.object.Store(nil) // The history needs only the JSON, most of which it shares.
		commit.Before.Decoded.object.Store(nil)
	}
	s.remember(commit)
	return commit
}

func (s *Store) replace(key Key, before, after *Record) {
	for _, indexed := range before.indexKeys() {
		s.records.Delete(entry{key: indexed})
	}
	for _, indexed := range after.indexKeys() {
		s.records.ReplaceOrInsert(entry{indexed, after})
	}
	if after == nil {
		s.records.Delete(entry{key: key})
	} else {
		s.records.ReplaceOrInsert(entry{key, after})
	}
	if s.answered != nil {
		s.answered.ReplaceOrInsert(Query{Key: key})
	}
}
