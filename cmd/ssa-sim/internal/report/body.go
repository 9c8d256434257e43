package report

import (
	"bufio"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/printable"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// A body is the diffs of a plan, without repeats.
type body struct {
	options PlanOptions
	colour  bool
	// names has a line for each object that is created or configured.
	names []string
	// failed and whole have the accounts that share nothing.
	failed, whole []section
	// created has a line for each new object, and firstCreated the accounts of the first few.
	created      []string
	firstCreated []section
	configured   []account
	byKey        map[string]*piece
	// shownFixes has the fixes for the whole run that have been written.
	shownFixes sets.Set[string]
}

// A section is printed already.
type section struct {
	text   string
	failed bool
}

type account struct {
	target  plan.Target
	outcome sim.Outcome
	pieces  []*piece
}

const (
	// fewNew is the number of new objects up to which they are shown whole, unless one has more than mostNewRows.
	fewNew      = 5
	mostNewRows = 300
	// many is the number of objects from which the same change is shown once.
	many = 3
)

func newBody(options PlanOptions, colour bool) *body {
	return &body{
		options:    options,
		colour:     colour,
		byKey:      map[string]*piece{},
		shownFixes: sets.New[string](),
	}
}

func (b *body) print(write func(*Printer)) string {
	var text strings.Builder
	out := &Printer{
		out:        bufio.NewWriterSize(&text, 256),
		colour:     b.colour,
		shownFixes: b.shownFixes,
		isBrief:    !b.options.FullDiffs,
	}
	write(out)
	_ = out.Flush() // A Builder does not fail.
	return text.String()
}

func (b *body) add(c plan.Change) {
	name := printable.Text(fmt.Sprintf("%s: %v", c.Outcome, c.Target))
	if c.Outcome == sim.Created || c.Outcome == sim.Configured {
		b.names = append(b.names, name)
	}
	if b.options.OnlySummary {
		return
	}
	if c.Err == nil && !b.options.FullDiffs {
		c.Warnings = nil // The head has them.
	}
	if c.Err == nil { // Those for its rollout stand with the failures.
		c.Fixes = slices.DeleteFunc(slices.Clone(c.Fixes), func(fix plan.Fix) bool { return fix.IsForRollout })
	}
	whole := func() section {
		return section{text: b.print(func(p *Printer) { p.planned(c, b.options.Deleted) }), failed: c.Err != nil}
	}
	switch {
	case c.Err != nil:
		b.failed = append(b.failed, whole())
	case b.options.FullDiffs || len(c.Fixes) > 0 || c.Causes != nil:
		b.whole = append(b.whole, whole())
	case c.Outcome == sim.Created:
		b.created = append(b.created, name)
		if len(c.Diff) <= mostNewRows && len(b.created) <= fewNew {
			b.firstCreated = append(b.firstCreated, whole())
		}
	default:
		b.addPieces(c)
	}
}

func (b *body) addPieces(c plan.Change) {
	pieces := piecesOf(nil, c.Diff)
	c.Diff = nil
	for line := range strings.Lines(b.print(func(p *Printer) { p.details(c, "", false) })) {
		pieces = append(pieces, &piece{remark: strings.TrimSuffix(line, "\n")})
	}
	if len(pieces) == 0 {
		return
	}
	for i, one := range pieces {
		key := one.key()
		if b.byKey[key] == nil {
			one.rows = slices.Clone(one.rows)
			b.byKey[key] = one
		}
		pieces[i] = b.byKey[key]
		if objects := pieces[i].objects; len(objects) == 0 || objects[len(objects)-1] != len(b.configured) {
			pieces[i].objects = append(objects, len(b.configured))
		}
	}
	b.configured = append(b.configured, account{target: c.Target, outcome: c.Outcome, pieces: pieces})
}

// sections yields the failures first, then what is particular to one object, then what many share, and last what is
// new.
func (b *body) sections(ending Ending) iter.Seq[section] {
	if b.options.OnlySummary {
		return slices.Values([]section(nil))
	}
	sections := slices.Concat(b.failed, b.stuck(ending), b.whole)
	sections = slices.Concat(sections, b.particular(), b.shared())
	if len(b.firstCreated) == len(b.created) {
		return slices.Values(append(sections, b.firstCreated...))
	}
	const hint = "--full-diffs shows these whole:\n  "
	return slices.Values(append(sections, section{text: hint + strings.Join(b.created, "\n  ") + "\n"}))
}

// stuck has the fixes for the rollouts that cannot finish.
func (b *body) stuck(ending Ending) (sections []section) {
	for _, stuck := range ending.Prediction.StuckRollouts {
		if stuck.Fixes != nil {
			sections = append(sections, section{failed: true, text: b.print(func(p *Printer) {
				p.title(stuck.Target.String(), red, "cannot finish")
				p.fixes(stuck.Fixes)
			})})
		}
	}
	return sections
}

func isShared(p *piece) bool { return len(p.objects) >= many }

func (b *body) particular() (sections []section) {
	for _, a := range b.configured {
		own := slices.DeleteFunc(slices.Clone(a.pieces), isShared)
		if len(own) == 0 {
			continue
		}
		sections = append(sections, section{text: b.print(func(p *Printer) {
			p.title(a.target.String(), outcomeStyles[a.outcome], b.wordFor(a.outcome))
			p.pieces(own)
		})})
	}
	return sections
}

func (b *body) wordFor(outcome sim.Outcome) string {
	if outcome == sim.Deleted {
		return b.options.Deleted
	}
	return string(outcome)
}

// shared has a section for the pieces of each set of objects.
func (b *body) shared() (sections []section) {
	var order []string
	bySet := map[string][]*piece{}
	seen := sets.New[*piece]()
	for _, a := range b.configured {
		for _, one := range a.pieces {
			if !isShared(one) || seen.Has(one) {
				continue
			}
			seen.Insert(one)
			set := fmt.Sprint(one.objects)
			if bySet[set] == nil {
				order = append(order, set)
			}
			bySet[set] = append(bySet[set], one)
		}
	}
	for _, set := range order {
		pieces := bySet[set]
		sections = append(sections, section{text: b.print(func(p *Printer) {
			p.line(bold, "In %s:", b.describe(pieces[0].objects))
			p.pieces(pieces)
		})})
	}
	return sections
}

// describe names a few objects, and counts more by their kinds.
func (b *body) describe(objects []int) string {
	var names []string
	byKind := map[string]int{}
	for _, i := range objects {
		names = append(names, b.configured[i].target.String())
		byKind[b.configured[i].target.Kind]++
	}
	if len(objects) > many {
		names = nil
		byNumber := func(x, y string) int { return cmp.Or(byKind[y]-byKind[x], strings.Compare(x, y)) }
		for _, kind := range slices.SortedFunc(maps.Keys(byKind), byNumber) {
			names = append(names, fmt.Sprint(byKind[kind], " ", kind))
		}
	}
	return fmt.Sprintf("%d objects (%s)", len(objects), strings.Join(names, ", "))
}

// planned writes one change of a plan whole. deleted is the word for an object that goes.
func (p *Printer) planned(c plan.Change, deleted string) {
	if c.Outcome == sim.Deleted {
		p.title(c.Target.String(), red, deleted)
	} else {
		p.heading(c.Target.String(), c)
	}
	if c.Previous == nil {
		c.Gained = nil // The diff shows them all.
	}
	p.details(c, "--force-conflicts", true)
}
