package secret

import (
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

const (
	// fragmentLength is that of the shortest part of a long value that is masked. A policy may quote just a part.
	fragmentLength = 6
	// A value shorter than wordLength is masked only as a whole word, or no message would stay readable.
	wordLength = 4
)

// MaskText masks the values of some objects wherever free text quotes them: whole or in part, in either case, and
// in the usual encodings.
func MaskText(text string, objects ...map[string]any) string {
	lower := lowerASCII(text)
	fragments := map[string][]int{}
	for start := 0; start+fragmentLength <= len(lower); start++ {
		fragment := lower[start : start+fragmentLength]
		fragments[fragment] = append(fragments[fragment], start)
	}
	hidden := make([]bool, len(text))
	for _, value := range quotableValues(objects) {
		hideShortValue(hidden, lower, value)
		for i := 0; i+fragmentLength <= len(value); i++ {
			for _, start := range fragments[value[i:i+fragmentLength]] {
				hide(hidden, start, fragmentLength)
			}
		}
	}
	var masked strings.Builder
	for i := range len(text) {
		switch {
		case !hidden[i]:
			masked.WriteByte(text[i])
		case i == 0 || !hidden[i-1]:
			masked.WriteString(Masked)
		}
	}
	return strings.ToValidUTF8(masked.String(), "")
}

func hide(hidden []bool, start, length int) {
	for i := range length {
		hidden[start+i] = true
	}
}

func hideShortValue(hidden []bool, text, value string) {
	if value == "" || len(value) >= fragmentLength {
		return
	}
	isLetterOrDigit := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for start := range len(text) {
		withinWord := isLetterOrDigit(start-1) || isLetterOrDigit(start+len(value))
		if strings.HasPrefix(text[start:], value) && (len(value) >= wordLength || !withinWord) {
			hide(hidden, start, len(value))
		}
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

// quotableValues returns each value of the objects in each form in which a message may have it, in lower case.
func quotableValues(objects []map[string]any) (forms []string) {
	for _, object := range objects {
		for _, path := range places(object) {
			for _, text := range textsIn(jsonvalue.At(object, path...)) {
				forms = append(forms, encodings(text)...)
				if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
					forms = append(forms, encodings(string(decoded))...)
				}
			}
		}
	}
	for i := range forms {
		forms[i] = lowerASCII(forms[i])
	}
	return forms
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
