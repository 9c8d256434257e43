package merge

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
)

// MarkerError is the refusal of a request's markers. To apierrors it is a bad request.
type MarkerError struct {
	// Faults are ordered by path.
	Faults []MarkerFault
}

// MarkerFault is one refused marker.
type MarkerFault struct {
	// Path is written as in conflicts. It is "." for the object itself.
	Path  string
	Cause string
}

func (e *MarkerError) Error() string {
	const mostNamed = 20
	var lines []string
	for _, fault := range e.Faults[:min(len(e.Faults), mostNamed)] {
		lines = append(lines, fault.Path+": "+fault.Cause)
	}
	if more := len(e.Faults) - mostNamed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	if len(lines) == 1 {
		return "invalid unset marker: " + lines[0]
	}
	return "invalid unset markers:\n  " + strings.Join(lines, "\n  ")
}

// Status returns the error as an API server would send it.
func (e *MarkerError) Status() metav1.Status {
	status := apierrors.NewBadRequest(e.Error()).Status()
	status.Details = &metav1.StatusDetails{}
	for _, fault := range e.Faults {
		status.Details.Causes = append(status.Details.Causes, metav1.StatusCause{
			Type:    metav1.CauseTypeFieldValueInvalid,
			Field:   fault.Path,
			Message: fault.Cause,
		})
	}
	return status
}

// A fault is a bad marker, or a value that does not fit the schema. Walks keep
// no path: each level adds its part to the faults found beneath it.
type fault struct {
	path, cause string
	marker      bool
}

func (r *request) invalid(format string, args ...any) {
	r.faults = append(r.faults, fault{cause: fmt.Sprintf(format, args...)})
}

func (r *request) refuseMarker(format string, args ...any) {
	r.faults = append(r.faults, fault{cause: fmt.Sprintf(format, args...), marker: true})
}

// locateField puts the faults from mark on under a field.
func (r *request) locateField(mark int, name string) {
	if len(r.faults) > mark {
		r.locate(mark, "."+name)
	}
}

func (r *request) locateItem(mark int, key []byte) {
	if len(r.faults) > mark {
		r.locate(mark, fieldset.Element(string(key)).String())
	}
}

func (r *request) locateIndex(mark, index int) {
	if len(r.faults) > mark {
		r.locate(mark, fmt.Sprintf("[%d]", index))
	}
}

func (r *request) locate(mark int, element string) {
	for i := mark; i < len(r.faults); i++ {
		r.faults[i].path = element + r.faults[i].path
	}
}

// takeFaults turns the faults of a finished walk into errors.
func (r *request) takeFaults() (badMarkers, validationErr error) {
	if len(r.faults) == 0 {
		return nil, nil
	}
	slices.SortFunc(r.faults, func(a, b fault) int {
		return cmp.Or(strings.Compare(a.path, b.path), strings.Compare(a.cause, b.cause))
	})
	var markers []MarkerFault
	var lines []string
	for _, fault := range slices.Compact(r.faults) {
		if fault.marker {
			markers = append(markers, MarkerFault{Path: cmp.Or(fault.path, "."), Cause: fault.cause})
		} else {
			lines = append(lines, fault.path+": "+fault.cause)
		}
	}
	r.faults = nil
	if markers != nil {
		badMarkers = &MarkerError{Faults: markers}
	}
	if len(lines) > 1 {
		lines = slices.Insert(lines, 0, "errors:")
	}
	if lines != nil {
		validationErr = errors.New(strings.Join(lines, "\n  "))
	}
	return badMarkers, validationErr
}
