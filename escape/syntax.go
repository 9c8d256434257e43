// Package escape says which keys are reserved for unset markers, and how to
// write such a key as ordinary data.
//
// A key made of one or more escape prefixes followed by a reserved key loses
// one prefix when it is applied: __k8s_io__value is stored as k8s_io__value.
// No other key changes, and no value does.
package escape

import (
	"fmt"
	"slices"
	"strings"
)

// The reserved keys.
const (
	// ValueKey marks a field or list item in the value syntax.
	ValueKey = "k8s_io__value"
	// ItemKey marks a list item in the prefix syntax.
	ItemKey = "unset_k8s_io"
	// FieldPrefix, followed by a name, marks that field in the prefix syntax.
	FieldPrefix = "unset_k8s_io__"
)

const defaultPrefix = "__"

// Mode says which marker syntaxes are in use. The keys of the others are data.
type Mode int

// The modes. Off is stock Kubernetes: no markers and no unescaping.
const (
	Both Mode = iota
	Value
	Prefix
	Off
)

var modeNames = []string{Both: "both", Value: "value", Prefix: "prefix", Off: "off"}

// ParseMode returns the mode named both, value, prefix or off.
func ParseMode(name string) (Mode, error) {
	i := slices.Index(modeNames, name)
	if i < 0 {
		return Both, fmt.Errorf("unknown marker mode %q: want both, value, prefix or off", name)
	}
	return Mode(i), nil
}

// String returns the name that ParseMode takes.
func (m Mode) String() string {
	if m < Both || m > Off {
		return fmt.Sprintf("Mode(%d)", int(m))
	}
	return modeNames[m]
}

// Syntax is a mode and an escape prefix. The zero value is both syntaxes,
// escaped with "__".
type Syntax struct {
	Mode   Mode
	Prefix string
}

// Validate reports an unknown mode, or a prefix that would turn one reserved
// key into another and so could not escape it.
func (s Syntax) Validate() error {
	if s.Mode < Both || s.Mode > Off {
		return fmt.Errorf("unknown marker mode %v", s.Mode)
	}
	if s.Prefix == "" {
		return nil
	}
	for _, key := range []string{ValueKey, ItemKey} {
		if s.Reserved(s.Prefix + key) {
			return fmt.Errorf("escape prefix %q cannot be used: %q is itself a marker", s.Prefix, s.Prefix+key)
		}
	}
	return nil
}

// Reserved reports whether key is read as a marker.
func (s Syntax) Reserved(key string) bool {
	if key == ValueKey {
		return s.Mode == Both || s.Mode == Value
	}
	return (key == ItemKey || strings.HasPrefix(key, FieldPrefix)) && (s.Mode == Both || s.Mode == Prefix)
}

// EscapeKey returns what to write in an apply so that key is stored.
func (s Syntax) EscapeKey(key string) string {
	if s.Reserved(key) || s.escaped(key) {
		return s.prefix() + key
	}
	return key
}

// UnescapeKey returns the key that is stored when key is applied as data.
func (s Syntax) UnescapeKey(key string) string {
	if s.escaped(key) {
		return key[len(s.prefix()):]
	}
	return key
}

func (s Syntax) escaped(key string) bool {
	for found := len(key) > len(ItemKey); found; {
		key, found = strings.CutPrefix(key, s.prefix())
		if found && s.Reserved(key) {
			return true
		}
	}
	return false
}

func (s Syntax) prefix() string {
	if s.Prefix == "" {
		return defaultPrefix
	}
	return s.Prefix
}
