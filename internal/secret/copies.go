package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// This file finds values in other objects, as when a chart puts a password into a ConfigMap.

const (
	// A value can be told apart from ordinary text if it has distinctLength, or wordyLength if it is all small letters.
	distinctLength = 8
	wordyLength    = 12
	// tokenLength is that of a line, of a value that has several, which is looked for by itself.
	tokenLength = 32
)

var (
	urlPassword = regexp.MustCompile(`(://[^\s:/@"']*:)([^\s/"']+)(@)|` +
		`(://[^\s"']*[?&;](?i:passw(?:or)?d|pwd)=)([^\s&;"']+)`)
	// reference matches what only names a password, such as $(DB_PASSWORD).
	reference = regexp.MustCompile(`^\$[({][\w.-]+[)}]$`)
	word      = regexp.MustCompile(`^[a-z]*$`)
)

// A replacer puts a stand-in in place of the copies of some values, and of any password in a URL.
type replacer struct {
	// values is nil if there are none.
	values  *strings.Replacer
	standIn string
}

func newReplacer(secrets []map[string]any, standIn string) replacer {
	forms := sets.New[string]()
	for _, object := range secrets {
		for _, value := range valuesOf([]map[string]any{object}, false) {
			if value != api.Metadata(object, "namespace") { // The Secret of a token has that.
				forms.Insert(copiesOf(value)...)
			}
		}
	}
	if forms.Len() == 0 {
		return replacer{standIn: standIn}
	}
	var pairs []string
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	for _, form := range slices.SortedFunc(maps.Keys(forms), longestFirst) {
		pairs = append(pairs, form, standIn)
	}
	return replacer{strings.NewReplacer(pairs...), standIn}
}

// copiesOf returns the forms in which another object may have a value, or the secret parts of one.
func copiesOf(value string) (forms []string) {
	if isPublic(value) {
		return nil
	}
	parts := []string{value, strings.TrimSpace(value)}
	for _, match := range urlPassword.FindAllStringSubmatch(value, -1) {
		parts = append(parts, match[2]+match[5])
	}
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= tokenLength && !strings.ContainsAny(line, " \t") {
			parts = append(parts, line)
		}
	}
	for _, part := range sets.New(parts...).UnsortedList() {
		if len(part) >= wordyLength || len(part) >= distinctLength && !word.MatchString(part) {
			quoted, _ := json.Marshal(part) // A string always encodes.
			encoded := base64.StdEncoding.EncodeToString([]byte(part))
			forms = append(forms, part, encoded, url.QueryEscape(part), strings.Trim(string(quoted), `"`))
		}
	}
	return forms
}

// isPublic reports an address, or certificates without their key, plain or as base64.
func isPublic(value string) bool {
	_, err := netip.ParseAddr(value)
	return err == nil || slices.ContainsFunc(withDecoded([]string{value}), func(text string) bool {
		return strings.HasPrefix(text, "-----BEGIN CERTIFICATE") && !strings.Contains(text, "PRIVATE KEY")
	})
}

func (r replacer) inText(text string) string {
	if r.values != nil && len(text) >= distinctLength {
		text = r.values.Replace(text)
	}
	if !strings.Contains(text, "://") {
		return text
	}
	return urlPassword.ReplaceAllStringFunc(text, func(found string) string {
		match := urlPassword.FindStringSubmatch(found)
		if reference.MatchString(match[2] + match[5]) {
			return found
		}
		return match[1] + match[4] + r.standIn + match[3]
	})
}

// identity has the fields that name an object, and are shown with it in any case.
var identity = sets.New("apiVersion", "kind", "name", "namespace", "uid", "managedFields")

// mapTexts returns a value with its strings replaced, but for those under the keys to keep. It shares what stays.
func mapTexts(value any, keeps func(key string) bool, replace func(string) string) any {
	switch content := value.(type) {
	case string:
		if replaced := replace(content); replaced != content {
			return replaced
		}
	case map[string]any:
		edit := jsonvalue.EditMap(content)
		for key, child := range content {
			if keeps(key) {
				continue
			}
			if replaced := mapTexts(child, keeps, replace); !jsonvalue.Same(replaced, child) {
				edit.Set(key, replaced)
			}
		}
		return edit.Map()
	case []any:
		edit := jsonvalue.EditList(value, len(content))
		for _, item := range content {
			edit.Append(mapTexts(item, keeps, replace))
		}
		return edit.List()
	}
	return value
}

// MaskCopiesInText masks the known values that are long enough to be told apart, and the passwords in URLs.
func (k *Known) MaskCopiesInText(text string) string { return k.masks().inText(text) }

// MaskCopies is MaskCopiesInText for a JSON value. It adds a remark where other differs only in what is masked, so that
// a diff of the two still shows the change.
func (k *Known) MaskCopies(value, other any, remark string) any {
	masked := mapTexts(value, identity.Has, k.MaskCopiesInText)
	if jsonvalue.Same(masked, value) {
		return value
	}
	otherLines := sets.New[string]()
	mapTexts(other, identity.Has, func(text string) string {
		otherLines.Insert(strings.Split(text+"\n"+k.MaskCopiesInText(text), "\n")...)
		return text
	})
	return mapTexts(value, identity.Has, func(text string) string {
		shown := k.MaskCopiesInText(text)
		lines, shownLines := sets.New(strings.Split(text, "\n")...), sets.New(strings.Split(shown, "\n")...)
		looksAlike := otherLines.IsSuperset(shownLines.Difference(lines))
		if looksAlike && !otherLines.IsSuperset(lines.Difference(shownLines)) {
			return strings.Replace(shown, Masked, Masked+remark, 1)
		}
		return shown
	})
}
