package helmrelease

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// standIn is the only value of a stripped record. Helm copies it into a new record just if it reuses the old values.
const standIn = "ssa-sim-redacted"

// Strip drops what may hold a password, but for the manifest: the values, the hooks and the description of a failure.
// Helm can still upgrade from what is left.
func (r *Record) Strip() {
	standIns := values{standIn: json.RawMessage("true")}
	r.Chart = cmp.Or(r.Chart, &chart{})
	r.Chart.Values = standIns
	r.Chart.Templates = nil
	if len(r.Config) > 0 {
		r.Config = standIns
	}
	comesFromRecord := func(event string) bool {
		return !strings.HasSuffix(event, "-install") && !strings.HasSuffix(event, "-upgrade")
	}
	for _, h := range r.Hooks {
		r.DroppedHooks = r.DroppedHooks || slices.ContainsFunc(h.Events, comesFromRecord)
	}
	r.Hooks = nil
	if r.rollbackTarget() == 0 {
		r.Info.Description = ""
	}
}

// LacksChart reports a record of an older redacted dump, from which Helm cannot go on.
func (r *Record) LacksChart() bool { return r.Chart == nil }

// HasStandIns reports a record that has been stripped, or that Helm has made with the values of such a record.
func (r *Record) HasStandIns() bool {
	return r.LacksChart() || r.Chart.Values[standIn] != nil || r.Config[standIn] != nil
}

// Values says where an upgrade takes its values from.
type Values int

// The sources of values.
const (
	// ValuesUnlessGiven is Helm's default: an upgrade that is given no values takes those of the release.
	ValuesUnlessGiven Values = iota
	OwnValues
	ReusedValues
)

// MayReuse reports whether an upgrade may take values from a record.
func (v Values) MayReuse(r *Record) bool {
	return v == ReusedValues || v == ValuesUnlessGiven && len(r.Config) > 0
}
