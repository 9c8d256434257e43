package storage

import (
	"cmp"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// The history keeps this many commits, or fewer if their objects are large.
const (
	historyLength = 4096
	historyBytes  = 32 << 20
)

// A Commit is one write. Before is nil for a creation, and After for a deletion.
type Commit struct {
	Key           Key
	Revision      int64
	Before, After *Record
}

func (c Commit) size() int { return cmp.Or(c.After, c.Before).Size }

func (s *Store) remember(commit Commit) {
	s.history = append(s.history, commit)
	s.historySize += commit.size()
	for len(s.history) > historyLength || s.historySize > historyBytes && len(s.history) > 1 {
		forgotten := s.history[0]
		s.oldest = forgotten.Revision
		s.historySize -= forgotten.size()
		s.history[0] = Commit{}
		s.history = s.history[1:]
	}
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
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
	byRevision := func(c Commit, revision int64) int { return cmp.Compare(c.Revision, revision) }
	first, _ := slices.BinarySearchFunc(s.history, revision+1, byRevision)
	return s.history[first:], nil
}
