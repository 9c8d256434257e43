package dump

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/labels"
	sigsjson "sigs.k8s.io/json"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim/internal/jsoncodec"
)

// An Entry is a document with the little that must be known of it in advance.
type Entry struct {
	Document manifest.Document
	Ref      api.Ref
	// Tracked is set if the object has managedFields.
	Tracked bool
	// owners has the uids of the object's owners.
	owners []owner
}

type owner struct {
	UID string `json:"uid"`
}

// ReadEntry decodes only the head of a document.
func ReadEntry(document manifest.Document) (*Entry, error) {
	var head struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name          string     `json:"name"`
			GenerateName  string     `json:"generateName"`
			Namespace     string     `json:"namespace"`
			ManagedFields []struct{} `json:"managedFields"`
			Owners        []owner    `json:"ownerReferences"`
			Labels        struct{}   `json:"labels"`
			Annotations   struct{}   `json:"annotations"`
		} `json:"metadata"`
	}
	if err := jsoncodec.DecodeInto(document.JSON, &head); err != nil {
		return nil, fmt.Errorf("%s: %w", document.Place, err)
	}
	metadata := head.Metadata
	ref := api.Ref{APIVersion: head.APIVersion, Kind: head.Kind, Namespace: metadata.Namespace, Name: metadata.Name}
	return &Entry{Document: document, Ref: ref, Tracked: len(metadata.ManagedFields) > 0, owners: metadata.Owners}, nil
}

func decode[T any](document manifest.Document, into *T) error {
	err := sigsjson.UnmarshalCaseSensitivePreserveInts(document.JSON, into)
	var mistyped *json.UnmarshalTypeError
	if errors.As(err, &mistyped) {
		err = fmt.Errorf("%s must not be a %s", mistyped.Field, mistyped.Value)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", document.Place, err)
	}
	return nil
}

// Object decodes the whole entry.
func (e *Entry) Object() api.Object {
	object, _ := e.Document.Object() // Its head has been read, so it is JSON.
	return object
}

// Labels decodes only the entry's labels.
func (e *Entry) Labels() labels.Set {
	var head struct {
		Metadata struct {
			Labels labels.Set `json:"labels"`
		} `json:"metadata"`
	}
	_ = decode(e.Document, &head) // A label that is no string matches no selector.
	return head.Metadata.Labels
}
