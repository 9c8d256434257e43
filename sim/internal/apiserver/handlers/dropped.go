package handlers

import (
	"fmt"
	"reflect"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kinds"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// noteDroppedFields names what a built-in kind's strategy has taken out of a request. It does that to the fields of a
// feature gate that is off, and the cluster's gates cannot be read.
func (c *call) noteDroppedFields() {
	isOwnResult := c.server.ReadsThrough() && c.judgement == nil
	if !isOwnResult || c.kind.Definition != nil || c.Subresource != "" || c.sent == nil || c.result.Object == nil {
		return
	}
	spec := fieldpath.MakePathOrDie("spec")
	node := pathtext.NodeAt(c.kind.Type.Root(), spec[0])
	for _, path := range missingFrom(spec, node, c.sent["spec"], c.result.Object["spec"]) {
		sent, _ := fieldset.Lookup(c.sent, path)
		_, wasStored := fieldset.Lookup(c.live, path) // A gate never takes what an object has.
		if wasStored || reflect.ValueOf(sent).IsZero() && kinds.MayBeDropped(c.Kind, path) {
			continue
		}
		subject := fmt.Sprintf("%v of %v", path, api.RefTo(c.result.Object))
		c.addNote(api.Note{Kind: api.FieldDropped, Subject: subject, Text: "The server drops " + subject + "."})
	}
}

// missingFrom returns the topmost fields of the schema that have a value in sent, and are absent from stored.
func missingFrom(path fieldpath.Path, node *mergeschema.Node, sent, stored any) (missing []fieldpath.Path) {
	switch {
	case node == nil || jsonvalue.IsEmpty(sent) || jsonvalue.Same(sent, stored):
		return nil
	case stored == nil:
		return []fieldpath.Path{slices.Clone(path)}
	}
	descend := func(element fieldpath.PathElement, sent, stored any) {
		missing = append(missing, missingFrom(append(path, element), pathtext.NodeAt(node, element), sent, stored)...)
	}
	for name, value := range jsonvalue.MapAt(sent) {
		descend(fieldpath.PathElement{FieldName: &name}, value, jsonvalue.At(stored, name))
	}
	items, kept := jsonvalue.ListAt(sent), jsonvalue.ListAt(stored)
	for i := range min(len(items), len(kept)) {
		descend(fieldpath.PathElement{Index: &i}, items[i], kept[i])
	}
	return missing
}
