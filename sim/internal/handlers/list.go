package handlers

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	internalvalidation "k8s.io/apimachinery/pkg/apis/meta/internalversion/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	apistorage "k8s.io/apiserver/pkg/storage"

	"github.com/ssa-sim/ssa-sim/sim/internal/registry"
	"github.com/ssa-sim/ssa-sim/sim/internal/storage"
)

// A selection is the objects that a list or a watch is about.
type selection struct {
	kind      *registry.Kind
	namespace string
	labels    labels.Selector
	fields    fields.Selector
	// byContent is set if the fields are more than the name and the namespace.
	byContent bool
}

func (s *Server) selection(gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) (*selection, error) {
	kind, err := s.StoredKind(gvk)
	if err != nil {
		return nil, err
	}
	var parsed internalversion.ListOptions
	if err := internalversion.Convert_v1_ListOptions_To_internalversion_ListOptions(&options, &parsed, nil); err != nil {
		return nil, badRequest("%v", err)
	}
	if errs := internalvalidation.ValidateListOptions(&parsed, true); len(errs) > 0 && !options.Watch {
		return nil, apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: "ListOptions"}, "", errs)
	}
	chosen := &selection{kind: kind, labels: parsed.LabelSelector}
	if kind.Resource.Namespaced {
		chosen.namespace = namespace
	}
	chosen.fields, err = parsed.FieldSelector.Transform(func(label, value string) (string, string, error) {
		if label == "metadata.name" || label == "metadata.namespace" {
			return label, value, nil
		}
		chosen.byContent = true
		return kind.FieldLabel(label, value)
	})
	if err != nil {
		return nil, badRequest("%v", err)
	}
	return chosen, nil
}

func (s *selection) has(record *storage.Record) bool {
	if record == nil || record.Key.Resource != s.kind.Stored || s.namespace != "" && record.Key.Namespace != s.namespace {
		return false
	}
	if !s.labels.Empty() && !s.labels.Matches(labels.Set(wrap(record.Content).GetLabels())) {
		return false
	}
	if s.fields.Empty() {
		return true
	}
	set := fields.Set{"metadata.name": record.Key.Name, "metadata.namespace": record.Key.Namespace}
	if s.byContent {
		more, _ := s.kind.Fields(record) // An object that cannot be decoded has no fields to match.
		maps.Copy(set, more)
	}
	return s.fields.Matches(set)
}

// A page says where a list goes on. All its pages show one revision.
type page struct {
	Revision        int64
	Namespace, Name string
	// Remaining spares counting the rest again for each page.
	Remaining int64
}

// List returns objects that are shared with the store, in the order of their keys.
func (s *Server) List(ctx context.Context, gvk schema.GroupVersionKind, namespace string, options metav1.ListOptions) ([]Object, metav1.ListMeta, error) {
	var metadata metav1.ListMeta
	_, leave, err := s.enter(ctx)
	if err != nil {
		return nil, metadata, err
	}
	defer leave()
	chosen, err := s.selection(gvk, namespace, options)
	if err != nil {
		return nil, metadata, err
	}
	at := page{Namespace: chosen.namespace}
	snapshot, err := s.snapshot(options, &at)
	if err != nil {
		return nil, metadata, err
	}
	metadata.ResourceVersion = strconv.FormatInt(snapshot.Revision, 10)
	counts := chosen.labels.Empty() && chosen.fields.Empty()
	var items []Object
	var beyond int64
	for record := range snapshot.ListAfter(storage.Key{Resource: chosen.kind.Stored, Namespace: at.Namespace, Name: at.Name}, chosen.namespace) {
		if !chosen.has(record) {
			continue
		}
		if options.Limit > 0 && int64(len(items)) == options.Limit {
			beyond++
			if !counts || at.Remaining > 0 {
				break
			}
			continue
		}
		object, err := chosen.kind.Read(record)
		if err != nil {
			return nil, metadata, withStatus(err)
		}
		items, at.Namespace, at.Name = append(items, object), record.Key.Namespace, record.Key.Name
	}
	if beyond > 0 {
		at.Revision, at.Remaining = snapshot.Revision, max(beyond, at.Remaining-options.Limit)
		token, _ := json.Marshal(at) // Numbers and strings always encode.
		metadata.Continue = base64.RawURLEncoding.EncodeToString(token)
	}
	if beyond > 0 && counts {
		metadata.RemainingItemCount = &at.Remaining
	}
	return items, metadata, nil
}

// snapshot returns the revision that the options ask for, and reads their continue token.
func (s *Server) snapshot(options metav1.ListOptions, at *page) (storage.Snapshot, error) {
	revision, err := s.ParseVersion(options.ResourceVersion)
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
	case options.ResourceVersionMatch == metav1.ResourceVersionMatchExact, options.ResourceVersionMatch == "" && options.Limit > 0 && revision > 0:
		return s.store.AsOf(revision)
	}
	return s.store.Latest(), nil
}

// ParseVersion returns 0 for a resourceVersion that means any, and refuses one that is yet to come.
func (s *Server) ParseVersion(version string) (int64, error) {
	revision, err := strconv.ParseUint(cmp.Or(version, "0"), 10, 63)
	if err != nil {
		return 0, badRequest("invalid resource version %q", version)
	}
	if current := uint64(s.store.Revision()); revision > current {
		return 0, apistorage.NewTooLargeResourceVersionError(revision, current, 1)
	}
	return int64(revision), nil
}
