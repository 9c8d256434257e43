package deploy

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A phase is a part of a sync.
type phase int

const (
	preSync phase = iota
	mainSync
	postSync
	syncFail
)

// phases has the values of Argo CD's annotation, and those of Helm's that it reads in their place.
var phases = map[string]phase{
	"PreSync": preSync, "Sync": mainSync, "PostSync": postSync, "SyncFail": syncFail,
	"pre-install": preSync, "pre-upgrade": preSync, "post-install": postSync, "post-upgrade": postSync,
}

func hookEventsOf(object api.Object) []string {
	if events := listIn(object, argoPrefix+"hook"); len(events) > 0 {
		return events
	}
	return slices.DeleteFunc(listIn(object, "helm.sh/hook"), func(event string) bool { return event == "crd-install" })
}

func isArgoHook(object api.Object) bool { return len(hookEventsOf(object)) > 0 }

// phasesOf returns none for a hook that is no part of a sync.
func phasesOf(object api.Object) []phase {
	if !isArgoHook(object) {
		return []phase{mainSync}
	}
	found := sets.New[phase]()
	for _, event := range hookEventsOf(object) {
		if p, isOfSync := phases[event]; isOfSync {
			found.Insert(p)
		}
	}
	return sets.List(found)
}

// waveOf is 0 unless the annotation is a number.
func waveOf(object api.Object) int {
	wave, _ := strconv.Atoi(cmp.Or(annotation(object, argoPrefix+"sync-wave"),
		annotation(object, "helm.sh/hook-weight")))
	return wave
}

// nameHook stands in for the name that Argo CD makes of the revision and the time.
func nameHook(m *Manifest) {
	config := m.Decode()
	m.Ref.Name = api.Metadata(config, "generateName") + "hook"
	m.Decode = func() api.Object { return jsonvalue.With(config, m.Ref.Name, "metadata", "name") }
}

// When a hook is deleted.
const (
	beforeCreation = "beforehookcreation"
	afterSuccess   = "hooksucceeded"
)

func isDeleted(hook api.Object, when string) bool {
	policies := append(listIn(hook, argoPrefix+"hook-delete-policy"), listIn(hook, "helm.sh/hook-delete-policy")...)
	if len(policies) == 0 {
		return when == beforeCreation
	}
	return slices.ContainsFunc(policies, func(policy string) bool {
		return strings.EqualFold(strings.ReplaceAll(policy, "-", ""), when)
	})
}

// deleteHook is the action that deletes a hook, if it exists.
func (r *Run) deleteHook(ctx context.Context, backend Backend, m *Manifest) Report {
	report := Report{Ref: m.Ref, Request: r.deleteRequest(m.Ref.Stub())}
	report.Result, report.Err = backend.Write(ctx, report.Request)
	if apierrors.IsNotFound(report.Err) {
		report.Err = nil
	}
	return report
}
