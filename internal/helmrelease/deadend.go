package helmrelease

import (
	"fmt"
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
}

func (e *DeadEnd) Error() string { return e.Cause }

// Status is that of a bad request.
func (e *DeadEnd) Status() metav1.Status { return apierrors.NewBadRequest(e.Cause).Status() }

func pending(record *Record) *DeadEnd {
	undo := "helm rollback " + record.Name
	if record.Info.Status == "pending-install" {
		undo = "helm uninstall " + record.Name + ", which deletes the release's objects"
	}
	return &DeadEnd{
		Cause: fmt.Sprintf("revision %d is %s, so Helm refuses to start another operation",
			record.Version, record.Info.Status),
		WayOut: "Make sure that no Helm is still at work on the release, and then run " + undo + ".",
	}
}

// RemovedAPIs returns the dead end of a revision with objects that isServed denies, or nil.
func RemovedAPIs(record *Record, objects []map[string]any, isServed func(api.Ref) bool) error {
	removed := sets.New[string]()
	for _, object := range objects {
		if ref := api.RefTo(object); !isServed(ref) {
			removed.Insert(ref.Kind + " in " + ref.APIVersion)
		}
	}
	if removed.Len() == 0 {
		return nil
	}
	return &DeadEnd{
		Cause: fmt.Sprintf("revision %d has %s, which the cluster no longer serves, so Helm cannot read that revision",
			record.Version, strings.Join(sets.List(removed), " and ")),
		WayOut: "Rewrite the record with the mapkubeapis plugin (helm mapkubeapis " + record.Name +
			"). If the kind is a custom one, install its CRD again.",
	}
}
