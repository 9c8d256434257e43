// Package jsoncodec scans and writes JSON where there is much of it: in dumps, and in the answers of a server. It is
// encoding/json/v2, from the module that carries that for Go 1.26, with the options that match Kubernetes' own codec.
package jsoncodec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient takes what Kubernetes takes. Of two members with one name, the last counts.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// asAServer are the options with which the text is that of encoding/json.
var asAServer = json.JoinOptions(lenient, json.Deterministic(true), json.FormatNilMapAsNull(true),
	json.FormatNilSliceAsNull(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true))

// Encode writes a decoded object.
func Encode(object map[string]any) ([]byte, error) { return json.Marshal(object, asAServer) }

// Valid reports whether a text is one JSON value.
func Valid(text []byte) bool { return jsontext.Value(text).IsValid(lenient) }

// DecodeInto fills a struct, and passes over the members that it lacks. Its error quotes no value.
// It is not for a whole object, whose integers it would make floats.
func DecodeInto[T any](text []byte, into *T) error {
	err := json.Unmarshal(text, into, lenient)
	mistyped, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return err
	}
	path := strings.Join(slices.Collect(mistyped.JSONPointer.Tokens()), ".")
	return fmt.Errorf("%s must not be %s", cmp.Or(path, "the document"), kindNames[mistyped.JSONKind])
}

var kindNames = map[jsontext.Kind]string{
	'"': "a string", '0': "a number", 't': "a boolean", 'f': "a boolean", 'n': "null", '[': "a list", '{': "a map",
}
