// Package managers knows what kind of program a field manager's name stands for.
package managers

import (
	"slices"
	"strings"
)

// byHand starts the names of programs with which people edit a cluster. A browser is Mozilla, and Lens node-fetch.
var byHand = []string{Kubectl, "k9s", "Mozilla", "node-fetch", "dashboard", "headlamp"}

// writeManifests are kubectl's names for writing whole manifests. They also own the server's defaults.
var writeManifests = []string{"kubectl-create", KubectlClientSide, KubectlLastApplied, KubectlApplySet}

// EditsByHand reports a manager that stands for a person's edits.
func EditsByHand(manager string) bool {
	hasPrefix := func(prefix string) bool { return strings.HasPrefix(manager, prefix) }
	return slices.ContainsFunc(byHand, hasPrefix) && !slices.Contains(writeManifests, manager)
}
