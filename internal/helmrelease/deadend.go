package helmrelease

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// A DeadEnd is a state of a release in which Helm refuses to upgrade it.
type DeadEnd struct {
	Cause string
	// WayOut is what people usually do about it.
	WayOut string
	// Command is the call of Helm for that, with the namespace. Driver is the HELM_DRIVER that it needs, or "".
	Command []string
	Driver  string
}

func (e *DeadEnd) Error() string { return e.Cause }

// Status is that of a bad request.
func (e *DeadEnd) Status() metav1.Status { return apierrors.NewBadRequest(e.Cause).Status() }

func (h *History) deadEnd(cause, wayOut string, arguments ...string) *DeadEnd {
	holder := api.RefTo(h.Sources[0])
	end := &DeadEnd{Cause: cause, WayOut: wayOut}
	end.Command = slices.Concat([]string{"helm"}, arguments, []string{"-n", holder.Key().Namespace})
	if holder.Kind == "ConfigMap" {
		end.Driver = "configmap"
	}
	return end
}

// pending returns the dead end of a last revision that is pending. deployed is the latest such revision, or 0.
func (h *History) pending(deployed int) *DeadEnd {
	last := h.Last
	cause := fmt.Sprintf("revision %d is %s, so Helm refuses to start another operation", last.Version,
		last.Info.Status)
	const first = "Make sure that no Helm is still at work on the release, and then "
	// Without a revision, Helm would take the one before the last: one that failed, or that was being backed out.
	target := cmp.Or(last.rollbackTarget(), deployed, last.Version-1)
	if last.Info.Status == "pending-install" || target == 0 {
		return h.deadEnd(cause, first+"run helm uninstall, which deletes the release's objects.", "uninstall",
			last.Name)
	}
	wayOut := fmt.Sprintf("%srun helm rollback, to revision %d.", first, target)
	return h.deadEnd(cause, wayOut, "rollback", last.Name, strconv.Itoa(target))
}

// rollbackTarget returns the revision that a rollback goes to, or 0 for any other record.
func (r *Record) rollbackTarget() int {
	number, isRollback := strings.CutPrefix(r.Info.Description, "Rollback to ")
	if revision, err := strconv.Atoi(number); isRollback && err == nil {
		return revision
	}
	return 0
}

// RemovedAPIs returns the dead end of a current revision with objects that isServed denies, or nil.
func (h *History) RemovedAPIs(objects []map[string]any, isServed func(api.Ref) bool) error {
	removed := sets.New[string]()
	for _, object := range objects {
		if ref := api.RefTo(object); !isServed(ref) {
			removed.Insert(ref.Kind + " in " + ref.APIVersion)
		}
	}
	if removed.Len() == 0 {
		return nil
	}
	cause := fmt.Sprintf("revision %d has %s, which the cluster no longer serves, so Helm cannot read that revision",
		h.Current.Version, strings.Join(sets.List(removed), " and "))
	const wayOut = "Rewrite the record with the mapkubeapis plugin. If the kind is a custom one, install its CRD again."
	return h.deadEnd(cause, wayOut, "mapkubeapis", h.Current.Name)
}
