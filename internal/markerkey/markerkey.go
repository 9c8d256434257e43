// Package markerkey says what one key of an apply configuration does, for the merge and for package marker.
package markerkey

import (
	"fmt"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Unset is the only value that a value marker takes.
const Unset = "unset"

// Role is what one key of an apply configuration does.
type Role uint8

// The roles.
const (
	// Data is an ordinary key, escaped or not.
	Data Role = iota
	// Silent is a prefix marker set to false, which says nothing.
	Silent
	// UnsetsField is unset_k8s_io__NAME, which unsets its sibling NAME.
	UnsetsField
	// UnsetsSelf is k8s_io__value, which unsets the field or item that holds it.
	UnsetsSelf
	// UnsetsItem is unset_k8s_io, which unsets the list item that holds it.
	UnsetsItem
)

// Read returns the role of a key with its value. For Data and UnsetsField it
// also returns the name, as stored, of the field that is set or unset. It fails
// for a marker whose value is not one that markers take. The error does not quote
// that value, which may be a secret in the wrong place.
func Read(syntax escape.Syntax, key string, value any) (role Role, name string, err error) {
	if !syntax.Reserved(key) {
		return Data, syntax.UnescapeKey(key), nil
	}
	if key == escape.ValueKey {
		if jsonvalue.Decoded(value) != Unset {
			return Silent, "", fmt.Errorf("%s must be %q", key, Unset)
		}
		return UnsetsSelf, "", nil
	}
	switch jsonvalue.Decoded(value) {
	case false, "false":
		return Silent, "", nil
	case true, "true":
		if key == escape.ItemKey {
			return UnsetsItem, "", nil
		}
		return UnsetsField, key[len(escape.FieldPrefix):], nil
	}
	return Silent, "", fmt.Errorf("%s must be true or false", key)
}

// Holds reports whether an object has a key that plays a role.
func Holds(syntax escape.Syntax, object map[string]any, key string, role Role) bool {
	value, present := object[key]
	if !present {
		return false
	}
	found, _, _ := Read(syntax, key, value)
	return found == role
}

// IsValue reports whether a field's value is a value marker. Its other keys,
// which it should not have, are not looked at.
func IsValue(syntax escape.Syntax, value any) bool {
	object, ok := jsonvalue.Decoded(value).(map[string]any)
	return ok && Holds(syntax, object, escape.ValueKey, UnsetsSelf)
}

// IsItem reports whether a list item is an item marker, in either syntax.
func IsItem(syntax escape.Syntax, item any) bool {
	object, ok := jsonvalue.Decoded(item).(map[string]any)
	return ok && (Holds(syntax, object, escape.ValueKey, UnsetsSelf) ||
		Holds(syntax, object, escape.ItemKey, UnsetsItem))
}

// SetMember is the key under which an item marker names a member of a set.
const SetMember = "value"

// IsSilent reports whether a value holds markers set to false and nothing else,
// at any depth. Such a value says nothing, so it may stand beside a marker that unsets it.
func IsSilent(syntax escape.Syntax, value any) bool {
	object, _ := jsonvalue.Decoded(value).(map[string]any)
	for key, child := range object {
		role, _, err := Read(syntax, key, child)
		if err != nil || role != Silent && (role != Data || !IsSilent(syntax, child)) {
			return false
		}
	}
	return len(object) > 0
}

// MayBeAddress reports a list item with unset_k8s_io: false. If it has no value but its keys, it is only the address
// of the markers in it (rule 14).
func MayBeAddress(syntax escape.Syntax, item any) bool {
	object, ok := item.(map[string]any)
	return ok && Holds(syntax, object, escape.ItemKey, Silent)
}
