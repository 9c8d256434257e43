package plan

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim"
)

// The places where a refusal can quote a Secret's value. Validation itself never does.
var (
	// typeFault begins a line of the merge's complaint, which ends with the value.
	typeFault = regexp.MustCompile(`(?m)(?:^  |\): )(\..*?): (?:(expected [^,\n]*), got |field not declared in schema)`)
	// restOfQuote is the value of a malformed marker, or the whole object in a refused patch.
	restOfQuote = regexp.MustCompile(`(must be (?:"unset"|true or false)), not .*|(patch: Invalid value): "(?:[^"\\]|\\.)*"`)
	// denial comes before the free text of a webhook or a policy.
	denial = regexp.MustCompile(`denied (?:the )?request:`)
)

// withoutValues returns a refusal that names places and types, and none of the objects' values.
func withoutValues(err error, config, live *unstructured.Unstructured) error {
	if err == nil {
		return nil
	}
	var given map[string]any
	if config != nil {
		given = config.Object
	}
	secrets := secretsOf(config, live)
	hide := func(message string) string {
		message = restOfQuote.ReplaceAllString(nameTypes(message, given), "$1$2")
		if at := denial.FindStringIndex(message); at != nil {
			message = message[:at[1]] + maskWords(message[at[1]:], secrets)
		}
		return message
	}
	status := sim.StatusOf(err)
	denied := denial.MatchString(status.Message)
	status.Message, status.Details = hide(status.Message), status.Details.DeepCopy()
	for i := 0; status.Details != nil && i < len(status.Details.Causes); i++ {
		cause := &status.Details.Causes[i]
		if denied || cause.Field == "patch" {
			cause.Message = status.Message
		}
		cause.Message = hide(cause.Message)
	}
	return &apierrors.StatusError{ErrStatus: status}
}

// nameTypes replaces each value in the merge's complaint, which may run over several lines, by its type.
func nameTypes(message string, config map[string]any) string {
	faults := typeFault.FindAllStringSubmatchIndex(message, -1)
	if faults == nil {
		return message
	}
	var out strings.Builder
	out.WriteString(message[:faults[0][0]])
	for i, at := range faults {
		if i > 0 {
			out.WriteByte('\n')
		}
		out.WriteString(message[at[0]:at[1]])
		if hasValue := at[4] >= 0; !hasValue {
			continue
		}
		name := "another type"
		if path, found := fieldset.Resolve(config, message[at[2]:at[3]]); found {
			value, _ := fieldset.Lookup(config, path)
			name = jsonvalue.TypeName(value)
		}
		out.WriteString(name)
	}
	return out.String()
}

// maskWords masks the secrets that stand in a text as whole words.
func maskWords(text string, secrets []string) string {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		found := slices.IndexFunc(secrets, func(secret string) bool {
			return strings.HasPrefix(text[i:], secret) && !inWord(i-1) && !inWord(i+len(secret))
		})
		if found < 0 {
			out.WriteByte(text[i])
			i++
		} else {
			out.WriteString(mask)
			i += len(secrets[found])
		}
	}
	return out.String()
}

// secretsOf returns the values of Secrets, both encoded and decoded.
func secretsOf(objects ...*unstructured.Unstructured) (secrets []string) {
	for _, object := range objects {
		for i := 0; object != nil && i < len(secretPlaces); i++ {
			for _, value := range jsonvalue.MapAt(object.Object, secretPlaces[i]...) {
				text := fmt.Sprint(value)
				decoded, _ := base64.StdEncoding.DecodeString(text)
				secrets = append(secrets, text, string(decoded), base64.StdEncoding.EncodeToString([]byte(text)))
			}
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return secret == "" })
}
