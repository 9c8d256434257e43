package stock

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
)

// A review is what the hooks of one write share.
type review struct {
	write  *rules.Write
	old    runtime.Object // nil for a new object
	errors field.ErrorList
	// gatesInUse names the disabled features that the old object has.
	gatesInUse map[string]bool
}

// A place is a path within the object under review. The zero value, which
// defaults get, keeps no path.
type place struct {
	*review
	path *field.Path
}

// at descends a dotted path.
func (p place) at(dotted string) place {
	if p.review != nil && dotted != "" {
		for name := range strings.SplitSeq(dotted, ".") {
			p.path = p.path.Child(name)
		}
	}
	return p
}

func (p place) item(i int) place {
	if p.review != nil {
		p.path = p.path.Index(i)
	}
	return p
}

func (p place) key(name string) place {
	p.path = p.path.Key(name)
	return p
}

func (p place) report(errs ...*field.Error) { p.errors = append(p.errors, errs...) }

func (p place) say(warning string) { p.write.Warnings = append(p.write.Warnings, warning) }

func (p place) warn(format string, args ...any) {
	p.say(p.path.String() + ": " + fmt.Sprintf(format, args...))
}

func (p place) require(present bool) {
	if !present {
		p.report(field.Required(p.path, ""))
	}
}

func (p place) forbidIf(condition bool, detail string) {
	if condition {
		p.report(field.Forbidden(p.path, detail))
	}
}

func (p place) invalidIf(condition bool, value any, detail string) {
	if condition {
		p.report(field.Invalid(p.path, value, detail))
	}
}

// valid reports what one of apimachinery's validation functions found.
func (p place) valid(value any, faults []string) {
	for _, fault := range faults {
		p.report(field.Invalid(p.path, value, fault))
	}
}

func (p place) oneOf(value string, allowed ...string) {
	if !slices.Contains(allowed, value) {
		p.report(field.NotSupported(p.path, value, allowed))
	}
}

// named requires a name, and validates it.
func (p place) named(name string, validate func(string) []string) {
	if p.require(name != ""); name != "" {
		p.valid(name, validate(name))
	}
}

func (p place) notNegative(count *int32) {
	if count != nil {
		p.report(apivalidation.ValidateNonnegativeField(int64(*count), p.path)...)
	}
}

// immutable refuses changes under dotted paths from the root.
func (p place) immutable(paths ...string) {
	for _, dotted := range paths {
		value := jsonvalue.At(p.write.New, strings.Split(dotted, ".")...)
		p.at(dotted).invalidIf(p.write.Changes(dotted), value, apivalidation.FieldImmutableErrorMsg)
	}
}

// requires makes a hook that refuses the zero value in the named fields.
func requires[T any](names ...string) hook {
	t := reflect.TypeFor[T]()
	return hook{t, func(p place, value reflect.Value) {
		set := setFields(value)
		for _, name := range names {
			p.at(name).require(slices.Contains(set, name))
		}
	}}
}

// exactlyOne makes a hook that wants one of the named fields, or of all the fields.
func exactlyOne[T any](what string, names ...string) hook {
	return hook{reflect.TypeFor[T](), func(p place, value reflect.Value) {
		if p.exclusive(what, value, names) == 0 {
			p.report(field.Required(p.path, "must specify a "+what))
		}
	}}
}

// atMostOne makes a hook that refuses two of the named fields together.
func atMostOne[T any](what string, names ...string) hook {
	return hook{reflect.TypeFor[T](), func(p place, value reflect.Value) { p.exclusive(what, value, names) }}
}

func (p place) exclusive(what string, value reflect.Value, names []string) int {
	set := slices.DeleteFunc(setFields(value), func(name string) bool { return names != nil && !slices.Contains(names, name) })
	for i, name := range set {
		p.at(name).forbidIf(i > 0, "may not specify more than 1 "+what)
	}
	return len(set)
}

// setFields returns the JSON names of the fields of a struct that have a value.
func setFields(value reflect.Value) (names []string) {
	for i := range value.NumField() {
		switch content, name := value.Field(i), jsonName(value.Type().Field(i)); {
		case name == "" && content.Kind() == reflect.Struct:
			names = append(names, setFields(content)...)
		case !content.IsZero():
			names = append(names, name)
		}
	}
	return names
}

// unique refuses items whose key an earlier one has. The zero key may repeat.
func unique[T any, K comparable](p place, items []T, keyField string, key func(T) K) {
	var zero K
	seen := map[K]bool{}
	for i, item := range items {
		if k := key(item); seen[k] {
			p.report(field.Duplicate(p.item(i).at(keyField).path, k))
		} else if k != zero {
			seen[k] = true
		}
	}
}

// union makes a hook that wants, of the named fields, just the one that the type field names.
func union[T any](names ...string) hook {
	return hook{reflect.TypeFor[T](), func(p place, value reflect.Value) {
		chosen, set := value.FieldByName("Type").String(), setFields(value)
		p.at("type").require(chosen != "")
		for _, name := range names {
			if strings.EqualFold(name, chosen) {
				p.at(name).require(slices.Contains(set, name))
			} else {
				p.at(name).forbidIf(slices.Contains(set, name), fmt.Sprintf("may not be set when `type` is %q", chosen))
			}
		}
	}}
}
