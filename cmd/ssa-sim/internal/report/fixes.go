package report

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// causes writes the fields that are in the way. A conflict has named its own.
func (p *Printer) causes(c plan.Change) {
	for _, cause := range c.Causes {
		story := history(cause)
		switch {
		case cause.Reason == plan.FieldIsImmutable:
			p.labelled(yellow, "cause", cause.Path+" cannot change like this while the object exists.")
		case cause.Reason == plan.FieldStays && c.Err != nil:
			p.labelled(yellow, "cause", cause.Path+" is not in the manifest, and stays. "+story)
		default:
			p.labelled(yellow, "cause", cause.Path+": "+story)
		}
	}
}

// history says who wrote a field, how and when.
func history(cause plan.Cause) string {
	var sentences []string
	for _, owner := range cause.Owners {
		sentence := owner.Manager + " set it by an " + strings.ToLower(string(owner.Operation))
		if owner.Subresource != "" {
			sentence += " of " + owner.Subresource
		}
		if !owner.Time.IsZero() {
			sentence += ", and last wrote at " + owner.Time.Format(time.DateTime) + " UTC"
		}
		sentences = append(sentences, sentence+".")
	}
	if sentences == nil {
		sentences = append(sentences, "No other manager owns it.")
	}
	if cause.Default {
		sentences = append(sentences, "It has the server's default.")
	}
	return strings.Join(sentences, " ")
}

func (p *Printer) fixes(fixes []plan.Fix) {
	for i, fix := range fixes {
		label := fmt.Sprintf("fix %d (tried)", i+1)
		if !fix.Tried {
			label = fmt.Sprintf("fix %d (not tried)", i+1)
		}
		if p.hasShown(fix) {
			p.labelled(green, label, "The same fix for the whole run as above.")
			continue
		}
		p.labelled(green, label, fix.Description)
		if fix.Markers != nil {
			p.line(cyan, "    add: %s", fragment(fix.Markers))
		}
		// A plan of manifests cannot know the forced command, and has that of a transfer in its place.
		if i > 0 && fix.Kind == plan.ForceFix && slices.Equal(fix.Commands, fixes[i-1].Commands) {
			fix.Commands = nil
		}
		for _, command := range fix.Commands {
			p.line(cyan, "    run: %s", command)
		}
		p.effects(fix.Effects)
	}
}

// hasShown also notes that a fix for the whole run is being shown.
func (p *Printer) hasShown(fix plan.Fix) bool {
	if p.shownFixes == nil || !fix.IsForRun() {
		return false
	}
	key := fmt.Sprint(fix.Description, fix.Effects)
	defer p.shownFixes.Insert(key)
	return p.shownFixes.Has(key)
}

func (p *Printer) effects(effects []string) {
	const most = 25
	for i, effect := range effects {
		if p.isBrief && i == most {
			p.line(plain, "    It has %s, which --full-diffs shows.", count(len(effects)-most, "more effect"))
			return
		}
		p.line(plain, "    This %s.", effect)
	}
}
