package storage

import (
	"iter"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

var things = schema.GroupResource{Resource: "things"}

func thing(namespace, name string) *Record {
	return &Record{Key: Key{things, namespace, name}, Content: fixture.Named("v1", "Thing", name, ""), Size: 1}
}

func namesOf(records iter.Seq[*Record]) (names []string) {
	for record := range records {
		names = append(names, record.Key.Name)
	}
	return names
}

func TestASwapFailsIfAnotherWriteCameFirst(t *testing.T) {
	store := New()
	first := thing("a", "x")
	first.Reserves = []string{"80"}
	_, ok := store.Swap(nil, first)
	require.True(t, ok)
	_, ok = store.Swap(nil, thing("a", "x"))
	assert.False(t, ok, "it exists")
	rival := thing("a", "y")
	rival.Reserves = first.Reserves
	_, ok = store.Swap(nil, rival)
	assert.False(t, ok, "the port is taken")

	fork := store.Fork()
	_, ok = store.Swap(first, nil)
	require.True(t, ok)
	assert.False(t, store.IsReserved("80"))
	assert.Equal(t, first, fork.Get(first.Key))
	_, ok = store.Swap(nil, rival, first)
	assert.False(t, ok, "what it depends on has gone")
}

func TestTheHistoryShowsEarlierRevisionsUntilItIsFull(t *testing.T) {
	store := New()
	store.Restore([]*Record{thing("a", "x"), thing("b", "y")})
	before := store.Revision()
	_, more, err := store.Since(before)
	require.NoError(t, err)
	store.Swap(store.Get(thing("a", "x").Key), nil)
	store.Swap(nil, thing("a", "z"))
	<-more
	snapshot, err := store.AsOf(before)
	require.NoError(t, err)
	assert.Equal(t, []string{"x", "y"}, namesOf(snapshot.List(things, "")))
	assert.Equal(t, []string{"z"}, namesOf(store.List(things, "a")))
	assert.Equal(t, []schema.GroupResource{things}, slices.Collect(snapshot.Resources))

	for i := range historyLength {
		store.Swap(nil, thing("c", strconv.Itoa(i)))
	}
	_, _, err = store.Since(before)
	assert.True(t, apierrors.IsResourceExpired(err))
}

func TestAStoreReadsThroughOnceAndKeepsItsOwnWrites(t *testing.T) {
	var store *Store
	reads := 0
	store = NewReadThrough().Reading(func(query Query) {
		reads++
		store.Fill(query, []*Record{thing("a", "x"), thing("a", "y")})
	})
	store.Swap(store.Get(thing("a", "x").Key), nil)
	assert.Equal(t, []string{"y"}, namesOf(store.List(things, "a")))
	assert.Nil(t, store.Get(thing("a", "z").Key))
	assert.True(t, store.Has(things, "a"))
	assert.Equal(t, 2, reads)
	assert.False(t, store.Fork().Knows(Query{Key: thing("b", "x").Key}))
}

func TestDependentsAreIndexedByTheirOwners(t *testing.T) {
	store := New()
	owned := thing("a", "x")
	owned.Content = fixture.Merged(owned.Content, "metadata: {ownerReferences: [{uid: u}]}")
	store.Swap(nil, owned)
	assert.Equal(t, []string{"x"}, namesOf(store.Dependents("u")))
	store.Swap(owned, thing("a", "x"))
	assert.Empty(t, namesOf(store.Dependents("u")))
}
