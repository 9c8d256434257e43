package report

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// mostListed is how many gained, shared or pruned fields are named before they are only counted.
const mostListed = 6

// findings writes what a change does to ownership.
func (p *Printer) findings(c plan.Change, forceOption string) {
	manager := cmp.Or(c.Manager, "unknown")
	for _, f := range c.Taken {
		p.line(plain, "  %s takes %s from %s", manager, f.Path, managersOf(f))
	}
	for _, f := range c.Unset {
		p.line(plain, "  %s unsets %s, and owns its absence", manager, f.Path)
	}
	for _, f := range countedIfMany(c.Gained) {
		p.line(plain, "  %s gains %s", manager, f.Path)
	}
	for _, f := range countedIfMany(c.Shared) {
		p.line(plain, "  %s shares %s with %s", manager, f.Path, managersOf(f))
	}
	explained := sets.New[string]()
	for _, f := range slices.Concat(c.Pruned, c.LeftBehind) {
		explained.Insert(f.Path)
	}
	for _, f := range c.GivenUp {
		if !explained.Has(f.Path) {
			p.line(plain, "  %s gives up %s", manager, f.Path)
		}
	}
	p.pruned(manager, c.Pruned)
	p.leftBehind(c, manager, forceOption)
	for _, f := range c.Drift {
		if !explained.Has(f.Path) {
			p.line(yellow, "  drift: %s was set by %s, and stays", f.Path, managersOf(f))
		}
	}
}

func (p *Printer) pruned(manager string, fields []plan.Field) {
	verb := "is"
	if len(fields) > mostListed {
		verb = "are"
	}
	for _, f := range countedIfMany(fields) {
		p.line(plain, "  %s gives up %s, which %s pruned", manager, f.Path, verb)
	}
}

func (p *Printer) leftBehind(c plan.Change, manager, forceOption string) {
	for _, f := range c.LeftBehind {
		p.line(yellow, "  %s gives up %s, which is left behind: %s still owns it", manager, f.Path, managersOf(f))
		if f.Marker != nil && c.Causes == nil {
			p.line(plain, "    to remove it, add this and use %s:  %s", forceOption, fragment(f.Marker))
		}
	}
}

// countedIfMany returns the fields themselves, or one that stands for them all.
func countedIfMany(fields []plan.Field) []plan.Field {
	if len(fields) <= mostListed {
		return fields
	}
	managers := sets.New[string]()
	for _, f := range fields {
		managers.Insert(f.Managers...)
	}
	return []plan.Field{{Path: count(len(fields), "field"), Managers: sets.List(managers)}}
}

func managersOf(f plan.Field) string { return strings.Join(f.Managers, " and ") }
