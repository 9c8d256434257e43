package remedy

import (
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/owners"
)

// Words returns the call of ssa-sim that carries out a reassignment.
func Words(target api.Ref, r owners.Reassignment) []string {
	verb := "transfer"
	if r.To == "" {
		verb = "release"
	}
	named := target.Words()
	words := []string{"ssa-sim", "owners", verb, named[0]}
	if r.Path != "" {
		words = append(words, r.Path)
	}
	words = append(append(words, named[1:]...), "--from", r.From)
	if r.To != "" {
		words = append(words, "--to", r.To)
	}
	return words
}
