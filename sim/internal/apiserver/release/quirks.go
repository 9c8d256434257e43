package release

import (
	"slices"
	"strings"
)

// Quirks are where a release differs from the imported code, which is that of the newest one, in ways that no feature
// gate covers. The zero value has none. When the last row with a quirk goes, so does the quirk's code.
type Quirks struct {
	// LacksWarnings has a part of each warning that came later.
	LacksWarnings []string
	// LacksPlugins has the admission plugins that became default ones later.
	LacksPlugins []string
	// CELWarningsNameTheType has a ratcheted CEL failure name the type of a value, and not quote the value.
	CELWarningsNameTheType bool
	// NullDevices writes a ResourceSlice without devices with a null for them.
	NullDevices bool
	// ResetsFieldsInOneVersion keeps a custom resource's spec and status apart only in the version of the request.
	ResetsFieldsInOneVersion bool
	// StatusOwnsMetadata gives an apply to a custom resource's status the metadata that it has.
	StatusOwnsMetadata bool
	// StatusResets has, for some built-in resources, all the top-level fields that a write to the status cannot own.
	StatusResets map[string][]string
	// IgnoresNumberFormats does not check the ranges of int32 and float in a custom resource.
	IgnoresNumberFormats bool
	// AcceptsTrailingData takes a key of managedFields that has more after its JSON value.
	AcceptsTrailingData bool
	// FailedUpdateWipesOwners drops all of managedFields if the bookkeeping of an update fails.
	FailedUpdateWipesOwners bool
}

// Gives reports whether the release gives a warning of the imported code.
func (q Quirks) Gives(warning string) bool {
	return !slices.ContainsFunc(q.LacksWarnings, func(part string) bool { return strings.Contains(warning, part) })
}
