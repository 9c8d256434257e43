package storage

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/third_party/forked/golang/btree"
)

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

// Resources yields each resource that has an object.
func (s Snapshot) Resources(yield func(schema.GroupResource) bool) {
	const afterAllNamespaces = "\xff"
	from := Key{Resource: firstResource}
	for {
		next, found := s.firstKeyFrom(from)
		if !found || !yield(next.Resource) {
			return
		}
		from = Key{Resource: next.Resource, Namespace: afterAllNamespaces}
	}
}

func (s Snapshot) firstKeyFrom(from Key) (first Key, found bool) {
	s.records.AscendGreaterOrEqual(entry{key: from}, func(e entry) bool {
		first = e.key
		found = true
		return false
	})
	return first, found
}

// Has reports whether a namespace, or if it is empty the snapshot, has an object of a resource.
func (s Snapshot) Has(resource schema.GroupResource, namespace string) bool {
	first, found := s.firstKeyFrom(Key{Resource: resource, Namespace: namespace})
	return found && first.Resource == resource && (namespace == "" || first.Namespace == namespace)
}

// List is that of the latest snapshot, after reading through.
func (s *Store) List(resource schema.GroupResource, namespace string) iter.Seq[*Record] {
	s.Learn(Query{Key: Key{Resource: resource, Namespace: namespace}})
	return s.Latest().List(resource, namespace)
}

// Has is that of the latest snapshot, after reading through.
func (s *Store) Has(resource schema.GroupResource, namespace string) bool {
	s.Learn(Query{Key: Key{Resource: resource, Namespace: namespace}})
	s.mu.Lock()
	defer s.mu.Unlock()
	return Snapshot{records: s.records}.Has(resource, namespace)
}

// Dependents yields the objects that name a uid as an owner.
func (s *Store) Dependents(uid string) iter.Seq[*Record] { return s.Latest().List(byOwner, uid) }
