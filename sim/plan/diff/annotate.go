package diff

import (
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
)

// An Annotation is a remark on one path of an object.
type Annotation struct {
	Path   fieldpath.Path
	Remark string
	// IfAbsent describes the path if the object lacks it.
	IfAbsent string
}

// Annotated returns the rows of an object, with the remarks. A path that the object lacks gets a row of its own.
func Annotated(object map[string]any, remarks []Annotation) []Row {
	notes := newAnnotations(object)
	for _, a := range remarks {
		notes.add(a.Path, a.Remark, a.IfAbsent)
	}
	return appendContent(nil, ' ', 0, object, notes)
}

// annotations hold the owners of a value and of its parts. They may be nil.
type annotations struct {
	finder *fieldset.Finder
	owners string
	// whole is set if nothing beneath has owners of its own, so that these own it all.
	whole  bool
	fields map[string]*annotations
	items  map[int]*annotations
	claims []Row
}

func newAnnotations(value any) *annotations {
	return &annotations{
		finder: fieldset.NewFinder(value),
		whole:  true,
		fields: map[string]*annotations{},
		items:  map[int]*annotations{},
	}
}

func (a *annotations) add(path fieldpath.Path, owners, absence string) {
	if len(path) == 0 {
		a.owners = owners
		return
	}
	a.whole = false
	value, present := a.finder.Find(path[0])
	switch {
	case !present:
		a.claims = append(a.claims, Row{
			Text:   "# " + strings.TrimPrefix(path.String(), ".") + " is " + absence,
			Remark: owners,
		})
	case path[0].FieldName != nil:
		childOf(a.fields, *path[0].FieldName, value).add(path[1:], owners, absence)
	default:
		childOf(a.items, a.finder.Index(path[0]), value).add(path[1:], owners, absence)
	}
}

func childOf[K comparable](children map[K]*annotations, key K, value any) *annotations {
	if children[key] == nil {
		children[key] = newAnnotations(value)
	}
	return children[key]
}

func (a *annotations) remark() string {
	if a == nil {
		return ""
	}
	return a.owners
}

func (a *annotations) field(name string) *annotations {
	if a == nil || a.whole {
		return a
	}
	return a.fields[name]
}

func (a *annotations) item(i int) *annotations {
	if a == nil || a.whole {
		return a
	}
	return a.items[i]
}

func (a *annotations) appendClaims(rows []Row, depth int) []Row {
	for i := 0; a != nil && i < len(a.claims); i++ {
		rows = append(rows, Row{Sign: '!', Depth: depth, Text: a.claims[i].Text, Remark: a.claims[i].Remark})
	}
	return rows
}
