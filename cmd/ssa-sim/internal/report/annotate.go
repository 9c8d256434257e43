package report

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim/plan/diff"
)

// absence describes a path that is owned and not there.
func absence(dropped bool) string {
	if dropped {
		return "owned, but not stored: an empty or zero value, or unset"
	}
	return "absent, and claimed"
}

func names(all []owners.Owner) string {
	texts := make([]string, len(all))
	for i, owner := range all {
		texts[i] = owner.String()
	}
	return strings.Join(texts, ", ")
}

// annotated writes an object with its owners beside each line. With onlyOwned it leaves out the lines that lead to
// nothing owned.
func (p *Printer) annotated(object *unstructured.Unstructured, ownership []owners.Ownership, onlyOwned bool) {
	const widestColumn = 40
	remarks := make([]diff.Annotation, len(ownership))
	for i, o := range ownership {
		remarks[i] = diff.Annotation{Path: o.Path, Remark: names(o.Owners), IfAbsent: absence(o.Dropped)}
	}
	rows := diff.Annotated(jsonvalue.With(object.Object, nil, "metadata", "managedFields"), remarks)
	width := 0
	for i, deeper := len(rows)-1, 0; onlyOwned && i >= 0; i-- {
		if rows[i].Remark != "" || rows[i].Depth < deeper {
			deeper = rows[i].Depth
		} else {
			rows = slices.Delete(rows, i, i+1)
		}
	}
	for _, r := range rows {
		width = max(width, min(utf8.RuneCountInString(printable.Text(r.Remark)), widestColumn))
	}
	for _, r := range rows {
		p.raw(p.paint(cyan, fmt.Sprintf("%-*s", width, printable.Text(r.Remark))), p.paint(faint, " | "),
			p.paint(map[byte]style{'!': yellow}[r.Sign], printable.Text(r.String())))
	}
}

// provenance writes who owns a path of an object, and what would remove it.
func (p *Printer) provenance(object *unstructured.Unstructured, asked string, found *owners.Provenance) {
	value, _ := fieldset.Lookup(object.Object, found.Ownership.Path)
	p.line(bold, "%s %s: %v", object.GetKind(), object.GetName(), found.Ownership.Path)
	if path, ok := pathtext.Resolve(object.Object, asked); ok && len(path) > len(found.Ownership.Path) {
		p.line(plain, "  %s is part of this value, which is owned as a whole.", asked)
	}
	if found.Ownership.Dropped {
		p.line(plain, "  It is %s. Its owner is %s, and another manager's apply that sets it conflicts.",
			absence(true), names(found.Ownership.Owners))
		return
	}
	if found.Ownership.Absent {
		p.line(plain, "  It is absent, and claimed by %s. Another manager's apply that sets it conflicts.",
			names(found.Ownership.Owners))
		p.line(plain,
			"  The claim ends when each of them applies without its marker, "+
				"or an update or a forced apply sets the field.")
		return
	}
	p.line(plain, "  value:    %s", diff.Brief(value))
	all := slices.Concat(found.Ownership.Owners, found.Beneath)
	if len(found.Ownership.Owners) > 0 {
		p.line(plain, "  owned by: %s", names(found.Ownership.Owners))
	}
	if len(found.Beneath) > 0 {
		p.line(plain, "  parts of it are owned by: %s", names(found.Beneath))
	}
	updated := slices.ContainsFunc(all, func(o owners.Owner) bool {
		return o.Operation == metav1.ManagedFieldsOperationUpdate
	})
	switch {
	case len(all) == 0:
		p.line(plain,
			"  Nobody owns it, so no apply prunes it. If the server filled it in, it will come back. To remove it:")
	case updated:
		p.line(plain, "  Leaving it out of an apply does not remove it, because an updater owns it. To remove it:")
	default:
		p.line(plain, "  To remove it:")
		p.line(plain, "    leave it out of the next apply by: %s", names(all))
	}
	if found.Marker != nil {
		p.line(plain, "    apply this marker, with --force-conflicts:  %s", fragment(found.Marker))
	}
	pointer, _ := json.Marshal(found.Pointer) // A string always encodes.
	p.line(plain, `    send this JSON patch:  [{"op": "remove", "path": %s}]`, pointer)
}
