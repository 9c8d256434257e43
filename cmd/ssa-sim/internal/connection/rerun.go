package connection

import "slices"

// This file says whether and how a command can be run once more.

// IsRepeatable reports a call of Helm or kubectl itself, all of whose input is there for a second run. Standard input
// counts as that, since the caller can keep it.
func (c Call) IsRepeatable() bool {
	readsOnce := func(a argument) bool { return IsStream(a.value) && a.value != "-" }
	return c.CheckPlannable() == nil && !c.Has("-i", "--interactive") && c.Verb() != "edit" &&
		!slices.ContainsFunc(c.arguments, readsOnce)
}

// ReadsStdin reports a call that names standard input as a file.
func (c Call) ReadsStdin() bool {
	return slices.ContainsFunc(c.arguments, func(a argument) bool { return a.value == "-" })
}

// With returns the call with one more flag, which takes no value.
func (c Call) With(flag string) Call {
	c.arguments = append(slices.Clip(c.arguments), argument{words: []string{flag}, flag: flag})
	return c
}

// Without returns the call without a flag.
func (c Call) Without(flag string) Call {
	c.arguments = slices.DeleteFunc(slices.Clone(c.arguments), func(a argument) bool {
		return flag != "" && a.flag == flag
	})
	return c
}

// SuspectFlags returns those of the call that are known to make deploys fail which would succeed without them.
func (c Call) SuspectFlags() []string {
	suspects := []string{"--force-replace", "--force"}
	if c.Tool == Kubectl {
		suspects = []string{"--force"}
	}
	return slices.DeleteFunc(suspects, func(flag string) bool { return !c.Has(flag) })
}

// Values returns what the call gives some flags.
func (c Call) Values(flags ...string) (values []string) {
	for _, a := range c.arguments {
		if slices.Contains(flags, a.flag) {
			values = append(values, a.value)
		}
	}
	return values
}
