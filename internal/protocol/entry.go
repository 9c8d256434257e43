package protocol

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

func (r Request) apiVersion() string { return jsonvalue.TextAt(r.Config, "apiVersion") }

// ownEntry returns the entry of the manager's applies. If there is none, it is empty and in the request's version.
func (r Request) ownEntry(object api.Object) fieldset.Entry {
	own := fieldset.Entry{
		Manager:     r.Manager,
		Operation:   metav1.ManagedFieldsOperationApply,
		APIVersion:  r.apiVersion(),
		Subresource: r.Subresource,
	}
	entries := fieldset.StoredEntries(object)
	if i := fieldset.IndexOf(entries, own); i >= 0 {
		return entries[i]
	}
	return own
}

// ours returns what the manager's applies own in an object.
func (r Request) ours(object api.Object) fieldset.Set { return r.ownEntry(object).Fields }

// withOurs is the inverse of ours. The entry keeps its version, which only the server's apply can change.
func (r Request) withOurs(object api.Object, fields fieldset.Set) api.Object {
	return fieldset.WithOwned(object, r.ownEntry(object), fields)
}
