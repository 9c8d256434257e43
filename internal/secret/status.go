package secret

import (
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
)

// These are the API server's words around a value that it quotes. Its validation never quotes one.
var (
	// typeFault begins a line of the field manager's complaint, which ends with the value.
	typeFault = regexp.MustCompile(`(?m)(?:^  |\): )(\..*?): (?:(expected [^,\n]*), got |field not declared in schema)`)
	// patchedObject is the whole object in a refused patch.
	patchedObject = regexp.MustCompile(`(patch: Invalid value): "(?:[^"\\]|\\.)*"`)
	// denial comes before the free text of a webhook or a policy.
	denial = regexp.MustCompile(`denied (?:the )?request:`)
)

// MaskError returns a refusal that names places and types, and no value of config or of the other objects.
func MaskError(err error, config map[string]any, others ...map[string]any) error {
	if err == nil {
		return nil
	}
	status := api.StatusOf(err)
	status.Message = err.Error()
	m := statusMasker{config: config, validated: apierrors.IsInvalid(err)}
	m.values = indexValues(valuesOf(append(slices.Clip(others), config), true))
	original := status.Message
	status.Message = m.mask(original)
	status.Details = status.Details.DeepCopy()
	for i := 0; status.Details != nil && i < len(status.Details.Causes); i++ {
		cause := &status.Details.Causes[i]
		if denial.MatchString(original) || cause.Field == "patch" {
			cause.Message = status.Message
		} else {
			cause.Message = m.mask(cause.Message)
		}
	}
	return &apierrors.StatusError{ErrStatus: status}
}

type statusMasker struct {
	config map[string]any
	values quoteIndex
	// validated is set for a 422, which has free text only after a denial.
	validated bool
}

func (m statusMasker) mask(message string) string {
	message = patchedObject.ReplaceAllString(message, "$1")
	if at := denial.FindStringIndex(message); at != nil {
		return message[:at[1]] + m.values.mask(message[at[1]:], shortFragment)
	}
	if faults := typeFault.FindAllStringSubmatchIndex(message, -1); faults != nil {
		return m.nameTypes(message, faults)
	}
	if m.validated {
		return message
	}
	return m.values.mask(message, longFragment)
}

// nameTypes replaces each value in the field manager's complaint, which may run over several lines, by its type.
func (m statusMasker) nameTypes(message string, faults [][]int) string {
	lines := make([]string, len(faults))
	for i, at := range faults {
		lines[i] = message[at[0]:at[1]]
		if quotesValue := at[4] >= 0; quotesValue {
			lines[i] += m.typeAt(message[at[2]:at[3]])
		}
	}
	return message[:faults[0][0]] + strings.Join(lines, "\n")
}

func (m statusMasker) typeAt(field string) string {
	path, found := pathtext.Resolve(m.config, field)
	if !found {
		return "another type"
	}
	value, _ := fieldset.Lookup(m.config, path)
	return jsonvalue.TypeName(value)
}
