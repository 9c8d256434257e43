package storage

import (
	"context"
	"errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// maxObjectSize is etcd's default --max-request-bytes.
const maxObjectSize = 3 << 19

var (
	// ErrTooLarge is etcd's refusal.
	ErrTooLarge = errors.New("etcdserver: request is too large")
	errLost     = errors.New("another write came first")
)

// A Transaction is one attempt at a request. It reads each object once, and each of
// its writes is a compare-and-swap against that.
type Transaction struct {
	Store *Store
	// DryRun keeps the writes from the store. The transaction itself sees them.
	DryRun bool
	// Amend, if set, has the last word on a record before it is stored. before may be nil.
	Amend func(before, after *Record) *Record
	// Lost is set if another write came first, so that the request must start again.
	Lost bool
	// Commits are the writes that reached the store.
	Commits []Commit
	// Fields avoids converting the managedFields that a write leaves alone.
	Fields FieldsCache

	seen map[Key]*Record
	// dependencies must be unchanged when a write reaches the store.
	dependencies []*Record
}

type transactionKey struct{}

// WithTransaction returns the context in which upstream's storages act on a transaction.
func WithTransaction(ctx context.Context, t *Transaction) context.Context {
	return context.WithValue(ctx, transactionKey{}, t)
}

// TransactionFrom returns the transaction of a context, or nil.
func TransactionFrom(ctx context.Context) *Transaction {
	t, _ := ctx.Value(transactionKey{}).(*Transaction)
	return t
}

// Get returns an object as the transaction first found it or last wrote it, or nil.
func (t *Transaction) Get(key Key) *Record {
	record, ok := t.seen[key]
	if !ok {
		if t.seen == nil {
			t.seen = map[Key]*Record{}
		}
		record = t.Store.Get(key)
		t.seen[key] = record
	}
	return record
}

// DependOn makes the writes fail if an object changes from now on. It does nothing for one that does not exist.
func (t *Transaction) DependOn(key Key) {
	if record := t.Get(key); record != nil {
		t.dependencies = append(t.dependencies, record)
	}
}

// put returns what is stored, which is the old record if the new one says the same.
func (t *Transaction) put(after *Record) (*Record, error) {
	before := t.Get(after.Key)
	if t.Amend != nil {
		after = t.Amend(before, after)
	}
	switch {
	case before != nil && api.Unchanged(before.Content, after.Content):
		return before, nil
	case t.DryRun:
		after.setVersion(before.Metadata("resourceVersion"))
	case after.Size > maxObjectSize:
		return nil, ErrTooLarge
	}
	return after, t.swap(after.Key, before, after)
}

func (t *Transaction) swap(key Key, before, after *Record) error {
	if !t.DryRun {
		commit, ok := t.Store.Swap(before, after, t.dependencies...)
		if !ok {
			t.Lost = true
			return errLost
		}
		t.Commits = append(t.Commits, commit)
	}
	t.seen[key] = after
	return nil
}
