package handlers

import (
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Rewrite stores an object as change returns it, or deletes it for nil, without admission, validation or an entry in
// managedFields. It starts again if another write came first, and reports whether anything has changed.
func (s *Server) Rewrite(key storage.Key, change func(api.Object) api.Object) (storage.Commit, bool) {
	for {
		before := s.store.Peek(key)
		if before == nil {
			return storage.Commit{}, false
		}
		var after *storage.Record
		if content := change(before.Content); content != nil {
			if jsonvalue.Equal(content, before.Content) {
				return storage.Commit{}, false
			}
			after = &storage.Record{
				Key:            key,
				Content:        content,
				Size:           before.Size,
				Reserves:       before.Reserves,
				HasNewerFields: before.HasNewerFields,
			}
		}
		if commit, isStored := s.store.Swap(before, after); isStored {
			return commit, true
		}
	}
}
