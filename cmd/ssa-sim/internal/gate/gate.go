// Package gate decides which of a plan's risks make it fail.
package gate

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// Unchecked is the class of what a plan has not checked, but for the one line that every plan may have.
const Unchecked plan.RiskClass = "unchecked"

// Classes lists those that a gate knows.
func Classes() string {
	var names []string
	for _, class := range append(plan.RiskClasses(), Unchecked) {
		names = append(names, string(class))
	}
	return strings.Join(names, ", ")
}

// A Gate is the flags --fail-on and --allow. The zero value lets every plan pass.
type Gate struct {
	classes []plan.RiskClass
	// allowed has patterns for a kind, a namespace and a name.
	allowed [][3]string
}

// New refuses an unknown class, and a pattern that is none.
func New(failOn, allow []string) (g Gate, err error) {
	for _, name := range failOn {
		class := plan.RiskClass(strings.TrimSpace(name))
		if class != Unchecked && !slices.Contains(plan.RiskClasses(), class) {
			return g, fmt.Errorf("--fail-on: %q is no class of risk: want some of %s", name, Classes())
		}
		g.classes = append(g.classes, class)
	}
	for _, pattern := range allow {
		parts := strings.Split(pattern, "/")
		if _, err := path.Match(pattern, ""); err != nil || len(parts) != 3 {
			const examples = "Secret/shop/* or Namespace//old"
			return g, fmt.Errorf("--allow: %q is not KIND/NAMESPACE/NAME, such as %s", pattern, examples)
		}
		g.allowed = append(g.allowed, [3]string(parts))
	}
	return g, nil
}

// Allows reports a risk of an object that --allow names. The kind may have its group, and any case.
func (g Gate) Allows(risk plan.Risk) bool {
	matches := func(pattern, text string) bool {
		isMatch, _ := path.Match(pattern, text) // New has checked it.
		return isMatch
	}
	target := risk.Target
	return slices.ContainsFunc(g.allowed, func(parts [3]string) bool {
		kind := strings.ToLower(parts[0])
		isKind := matches(kind, strings.ToLower(target.Kind)) ||
			matches(kind, strings.ToLower(target.GroupKind().String()))
		return isKind && matches(parts[1], target.Namespace) && matches(parts[2], target.Name)
	})
}

// FailsOn returns the first class for which a risk fails the plan, or "".
func (g Gate) FailsOn(risk plan.Risk) plan.RiskClass {
	for _, class := range risk.Classes {
		if slices.Contains(g.classes, class) && !g.Allows(risk) {
			return class
		}
	}
	return ""
}

// Causes returns the classes for which a plan fails, in the order of the flag.
func (g Gate) Causes(p plan.Prediction) []plan.RiskClass {
	met := sets.New[plan.RiskClass]()
	for _, risk := range p.Risks {
		met.Insert(g.FailsOn(risk))
	}
	if slices.ContainsFunc(p.NotChecked, func(line string) bool { return line != plan.NoContainerRan }) {
		met.Insert(Unchecked)
	}
	return slices.DeleteFunc(slices.Clone(g.classes), func(class plan.RiskClass) bool { return !met.Has(class) })
}

// Stops reports whether a plan fails for any class.
func (g Gate) Stops(p plan.Prediction) bool { return len(g.Causes(p)) > 0 }
