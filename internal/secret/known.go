package secret

import (
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// Known has the values of the Secrets that a run has met. Each index of them is built once, when it is first needed, so
// masking grows in step with the text. It is safe for concurrent use.
type Known struct {
	// areParameters is set if an admission policy reads Secrets, and so may quote them about any object.
	areParameters bool
	quotes        func() quoteIndex
	masks         func() replacer
	standIns      func() replacer
}

// Know finds the Secrets among some objects. It leaves out Helm's records, which are packed and which nothing quotes.
func Know(objects ...map[string]any) *Known {
	k := &Known{}
	var secrets []map[string]any
	for _, object := range objects {
		k.areParameters = k.areParameters || jsonvalue.At(object, "spec", "paramKind", "kind") == "Secret"
		if Is(object) && !helmrelease.IsRecord(object) {
			secrets = append(secrets, object)
		}
	}
	k.quotes = sync.OnceValue(func() quoteIndex { return indexValues(valuesOf(secrets, true)) })
	k.masks = sync.OnceValue(func() replacer { return newReplacer(secrets, Masked) })
	k.standIns = sync.OnceValue(func() replacer { return newReplacer(secrets, redactedCopy) })
	return k
}

// MaskOutput masks what a program has printed, which may quote any value.
func (k *Known) MaskOutput(text string) string {
	return k.quotes().mask(k.MaskCopiesInText(text), longFragment)
}

// MaskWarning masks what a server, a policy or a webhook has said about a request, which has some objects.
func (k *Known) MaskWarning(text string, objects ...map[string]any) string {
	text = k.MaskCopiesInText(text)
	if own := holding(objects); own != nil {
		text = indexValues(valuesOf(own, true)).mask(text, shortFragment)
	}
	if k.areParameters && strings.Contains(text, "AdmissionPolicy") {
		text = k.quotes().mask(text, shortFragment)
	}
	return text
}

func holding(objects []map[string]any) (found []map[string]any) {
	for _, object := range objects {
		if Holds(object) {
			found = append(found, object)
		}
	}
	return found
}

// MaskRefusal is MaskError for a request for any kind. The first of the objects is the request's.
func (k *Known) MaskRefusal(err error, objects ...map[string]any) error {
	if holding(objects) != nil {
		err = MaskError(err, objects[0], objects[1:]...)
	}
	mask := func(text string) string {
		at := denial.FindStringIndex(text)
		if !k.areParameters || at == nil {
			return k.MaskCopiesInText(text)
		}
		return text[:at[1]] + k.quotes().mask(k.MaskCopiesInText(text[at[1]:]), shortFragment)
	}
	message := mask(err.Error())
	if message == err.Error() {
		return err
	}
	status := api.StatusOf(err)
	status.Message = message
	status.Details = status.Details.DeepCopy()
	for i := 0; status.Details != nil && i < len(status.Details.Causes); i++ {
		status.Details.Causes[i].Message = mask(status.Details.Causes[i].Message)
	}
	return &apierrors.StatusError{ErrStatus: status}
}
