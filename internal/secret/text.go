package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"index/suffixarray"
	"strconv"
	"strings"
	"unicode"

	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

const (
	// shortFragment is the length of the shortest part of a value that is masked in the words of a policy or a webhook,
	// which may quote just a part. In other text that would mask many ordinary words, so longFragment counts there.
	shortFragment = 6
	longFragment  = 12
	// A value shorter than wordLength is masked only as a whole word, or no message would stay readable.
	wordLength = 4
)

// A quoteIndex finds values in free text: whole or in part, in either case, and in the usual encodings.
type quoteIndex struct {
	long *suffixarray.Index
	// short has the forms that may be shorter than a fragment.
	short sets.Set[string]
}

func indexValues(values []string) quoteIndex {
	index := quoteIndex{short: sets.New[string]()}
	var all bytes.Buffer
	for _, value := range values {
		for _, form := range encodings(value) {
			form = lowerASCII(form)
			if len(form) < longFragment {
				index.short.Insert(form)
			}
			all.WriteString(form + "\x00")
		}
	}
	index.long = suffixarray.New(all.Bytes())
	return index
}

// mask hides each value, and each part of one that has a fragment's length.
func (q quoteIndex) mask(text string, fragment int) string {
	lower := lowerASCII(text)
	var masked strings.Builder
	hiddenUntil := -1
	for start := range len(text) {
		if length := q.lengthAt(lower, start, fragment); length > 0 {
			if start > hiddenUntil {
				masked.WriteString(Masked)
			}
			hiddenUntil = max(hiddenUntil, start+length)
		}
		if start >= hiddenUntil {
			masked.WriteByte(text[start])
		}
	}
	return strings.ToValidUTF8(masked.String(), "")
}

// lengthAt returns that of the fragment, or else of the longest whole value, that starts at a place. It may be 0.
func (q quoteIndex) lengthAt(text string, start, fragment int) int {
	rest := text[start:]
	if len(rest) >= fragment && q.long.Lookup([]byte(rest[:fragment]), 1) != nil {
		return fragment
	}
	isLetterOrDigit := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for length := min(fragment-1, len(rest)); length > 0; length-- {
		withinWord := isLetterOrDigit(start-1) || isLetterOrDigit(start+length)
		if q.short.Has(rest[:length]) && (length >= wordLength || !withinWord) {
			return length
		}
	}
	return 0
}

// valuesOf returns the values of some objects as they are written, and decoded if they are base64.
func valuesOf(objects []map[string]any, withAnnotations bool) (values []string) {
	for _, object := range objects {
		for _, path := range places(object) {
			value := jsonvalue.At(object, path...)
			isAnnotation := len(path) == 3 && path[1] == "annotations"
			if copied := copyIn(value); isAnnotation && copied != nil {
				values = append(values, valuesOf([]map[string]any{copied}, withAnnotations)...)
			} else if withAnnotations || !isAnnotation {
				values = append(values, withDecoded(textsIn(value))...)
			}
		}
	}
	return values
}

// copyIn returns the Secret that an annotation holds, or nil. Its keys and its names are no values.
func copyIn(annotation any) (copied map[string]any) {
	text, _ := annotation.(string)
	if !strings.HasPrefix(text, "{") || kjson.Unmarshal([]byte(text), &copied) != nil {
		return nil
	}
	return copied
}

func withDecoded(texts []string) []string {
	for _, text := range texts {
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			texts = append(texts, string(decoded))
		}
	}
	return texts
}

func encodings(text string) []string {
	return []string{
		text,
		strings.Trim(strconv.Quote(text), `"`),
		base64.StdEncoding.EncodeToString([]byte(text)),
		hex.EncodeToString([]byte(text)),
		strings.Trim(fmt.Sprintf("%d", []byte(text)), "[]"),
	}
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] = b - 'A' + 'a'
		}
	}
	return string(lower)
}

// textsIn returns the scalars in a value, which is a map or a list only if it is malformed or a marker.
func textsIn(value any) (texts []string) {
	switch content := value.(type) {
	case map[string]any:
		for _, child := range content {
			texts = append(texts, textsIn(child)...)
		}
	case []any:
		for _, item := range content {
			texts = append(texts, textsIn(item)...)
		}
	default:
		texts = []string{fmt.Sprint(value)}
	}
	return texts
}
