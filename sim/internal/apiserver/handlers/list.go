package handlers

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apistorage "k8s.io/apiserver/pkg/storage"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// A page says where a list goes on. All its pages show one revision.
type page struct {
	Revision        int64
	Namespace, Name string
	// Remaining avoids counting the rest again for each page.
	Remaining int64
}

// List returns objects that are shared with the store, in the order of their keys.
func (s *Server) List(
	ctx context.Context, collection api.Ref, options metav1.ListOptions,
) (items []api.Object, metadata metav1.ListMeta, err error) {
	ctx, leave, err := s.enter(ctx)
	if err != nil {
		return nil, metadata, err
	}
	defer leave()
	chosen, err := s.selection(ctx, collection, options)
	if err != nil {
		return nil, metadata, err
	}
	at := page{Namespace: chosen.namespace}
	snapshot, err := s.snapshot(options, &at)
	if err != nil {
		return nil, metadata, err
	}
	if options.ResourceVersion == "0" {
		options.Limit = 0 // A server answers from its cache, which has no pages.
	}
	records, next := chosen.page(snapshot, at, options.Limit)
	for _, record := range records {
		object, err := chosen.kind.Read(record)
		if err != nil {
			return nil, metadata, withStatus(err)
		}
		items = append(items, object)
	}
	metadata.ResourceVersion = strconv.FormatInt(snapshot.Revision, 10)
	if next != nil {
		token, _ := json.Marshal(next) // Numbers and strings always encode.
		metadata.Continue = base64.RawURLEncoding.EncodeToString(token)
	}
	if next != nil && chosen.isEverything() {
		metadata.RemainingItemCount = &next.Remaining
	}
	return items, metadata, nil
}

// page returns the records that follow a place, and where the list goes on, or nil if it ends.
func (s *selection) page(snapshot storage.Snapshot, at page, limit int64) (records []*storage.Record, next *page) {
	after := storage.Key{Resource: s.kind.Stored, Namespace: at.Namespace, Name: at.Name}
	mustCount := s.isEverything() && at.Remaining == 0
	var beyond int64
	for record := range snapshot.ListAfter(after, s.namespace) {
		switch {
		case !s.has(record):
		case limit <= 0 || int64(len(records)) < limit:
			records = append(records, record)
		default:
			beyond++
		}
		if beyond > 0 && !mustCount {
			break
		}
	}
	if beyond == 0 {
		return records, nil
	}
	last := records[len(records)-1].Key
	return records, &page{snapshot.Revision, last.Namespace, last.Name, max(beyond, at.Remaining-limit)}
}

// snapshot returns the revision that the options ask for, and reads their continue token.
func (s *Server) snapshot(options metav1.ListOptions, at *page) (storage.Snapshot, error) {
	revision, err := s.parseVersion(options.ResourceVersion)
	isFirstPageAtRevision := options.ResourceVersionMatch == "" && options.Limit > 0 && revision > 0
	switch {
	case err != nil:
		return storage.Snapshot{}, err
	case options.Continue != "" && revision != 0:
		return storage.Snapshot{}, badRequest("specifying resource version is not allowed when using continue")
	case options.Continue != "":
		token, err := base64.RawURLEncoding.DecodeString(options.Continue)
		if err != nil || json.Unmarshal(token, at) != nil {
			return storage.Snapshot{}, badRequest("invalid continue token")
		}
		return s.store.AsOf(at.Revision)
	case options.ResourceVersionMatch == metav1.ResourceVersionMatchExact || isFirstPageAtRevision:
		return s.store.AsOf(revision)
	}
	return s.store.Latest(), nil
}

// parseVersion returns 0 for a resourceVersion that means any, and refuses one that is yet to come.
func (s *Server) parseVersion(version string) (int64, error) {
	if version == "" {
		return 0, nil
	}
	revision, err := strconv.ParseUint(version, 10, 63)
	if err != nil {
		return 0, badRequest("invalid resource version %q", version)
	}
	if current := uint64(s.store.Revision()); revision > current {
		return 0, apistorage.NewTooLargeResourceVersionError(revision, current, 1)
	}
	return int64(revision), nil
}
