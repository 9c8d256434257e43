package storage

import (
	"cmp"
	"strings"

	"k8s.io/utils/third_party/forked/golang/btree"
)

// A Query asks for the object of a key or, if the key has no name, for those of a collection that match its selectors.
type Query struct {
	Key            Key
	Labels, Fields string
}

func (q Query) less(other Query) bool {
	if q.Key != other.Key {
		return q.Key.less(other.Key)
	}
	return cmp.Or(strings.Compare(q.Labels, other.Labels), strings.Compare(q.Fields, other.Fields)) < 0
}

// NewReadThrough returns a store that stands for a cluster which it has yet to read. It remembers what it has been told
// with Fill, absences and lists included.
func NewReadThrough() *Store {
	s := New()
	s.answered = btree.New(degree, Query.less)
	return s
}

// Reading returns the same store, but one that calls read before it answers what it does not know. It then holds no
// lock. read should call Fill. If it does not, the store answers with what it has.
func (s *Store) Reading(read func(Query)) *Store { return &Store{state: s.state, read: read} }

// Learn reads through if it must, and reports whether the store then has the whole answer to a query.
func (s *Store) Learn(query Query) bool {
	if s.read != nil && !s.Knows(query) {
		s.read(query)
	}
	return s.Knows(query)
}

// Knows reports whether the store has the whole answer to a query.
func (s *Store) Knows(query Query) bool {
	if s.answered == nil {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.knows(query)
}

func (s *Store) knows(query Query) bool {
	everywhere := Query{Key: Key{Resource: query.Key.Resource}}
	inNamespace := Query{Key: Key{Resource: query.Key.Resource, Namespace: query.Key.Namespace}}
	return s.answered.Has(query) || s.answered.Has(inNamespace) || s.answered.Has(everywhere)
}

// Fill stores the answer to a query, as if it had always been there. What the store knows of an object stays as it is.
func (s *Store) Fill(query Query, records []*Record) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, record := range records {
		if !s.knows(Query{Key: record.Key}) {
			if record.Revision() == 0 { // Upstream's storages would take it for an object that is yet to be created.
				record.setRevision(s.revision)
			}
			s.revision = max(s.revision, record.Revision())
			s.replace(record.Key, nil, record)
		}
	}
	if s.answered != nil {
		s.answered.ReplaceOrInsert(query)
	}
}

// WasDeleted reports an object that the store has read, and no longer has.
func (s *Store) WasDeleted(key Key) bool { return s.Knows(Query{Key: key}) && s.Peek(key) == nil }
