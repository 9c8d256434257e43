// Package alias makes markers work on the fields of built-in kinds that have two names. A server fills either name
// in from the other, so a marker for just one of them would change nothing.
package alias

import (
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/markerkey"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
)

// twins are two names of one field.
type twins struct {
	parent []string
	names  [2]string
}

func serviceAccountIn(podSpec ...string) []twins {
	return []twins{{podSpec, [2]string{"serviceAccountName", "serviceAccount"}}}
}

var inPodTemplate = serviceAccountIn("spec", "template", "spec")

var twinsByKind = map[string][]twins{
	"apps/v1 DaemonSet":        inPodTemplate,
	"apps/v1 Deployment":       inPodTemplate,
	"apps/v1 ReplicaSet":       inPodTemplate,
	"apps/v1 StatefulSet":      inPodTemplate,
	"batch/v1 CronJob":         serviceAccountIn("spec", "jobTemplate", "spec", "template", "spec"),
	"batch/v1 Job":             inPodTemplate,
	"v1 PodTemplate":           serviceAccountIn("template", "spec"),
	"v1 ReplicationController": inPodTemplate,
	"v1 Node":                  {{[]string{"spec"}, [2]string{"podCIDR", "podCIDRs"}}},
	"v1 Pod": append(serviceAccountIn("spec"),
		twins{[]string{"status"}, [2]string{"podIP", "podIPs"}},
		twins{[]string{"status"}, [2]string{"hostIP", "hostIPs"}},
	),
}

// Resolve returns a configuration whose markers have their effect on a server. A marker for a Secret's stringData
// or data is one for both, and a marker for one of two names also unsets the other. Malformed markers are left to the
// merge.
func Resolve(config map[string]any, syntax escape.Syntax) (map[string]any, error) {
	editor := marker.Editor{Syntax: syntax}
	config, err := secret.MoveMarkers(config, editor.List)
	if err != nil {
		return nil, err
	}
	if twins := secret.TwinClaims(config, editor.List); twins != nil {
		return editor.Unset(config, twins...)
	}
	kind := jsonvalue.TextAt(config, "apiVersion") + " " + jsonvalue.TextAt(config, "kind")
	for _, pair := range twinsByKind[kind] {
		config, err = pair.unsetTogether(config, editor)
		if err != nil {
			return nil, err
		}
	}
	return config, nil
}

func (t twins) unsetTogether(config map[string]any, editor marker.Editor) (map[string]any, error) {
	parent := jsonvalue.MapAt(config, t.parent...)
	marked, other := t.names[0], t.names[1]
	if !unsets(editor.Syntax, parent, marked) {
		marked, other = other, marked
	}
	if !unsets(editor.Syntax, parent, marked) || unsets(editor.Syntax, parent, other) {
		return config, nil
	}
	if parent[other] != nil {
		return nil, apierrors.NewBadRequest(fmt.Sprintf(
			"invalid unset marker: .%s.%s: the request also sets %s, from which a server fills it in again",
			strings.Join(t.parent, "."), marked, other))
	}
	parent, err := editor.Unset(parent, fieldpath.MakePathOrDie(other))
	return jsonvalue.With(config, parent, t.parent...), err
}

func unsets(syntax escape.Syntax, parent map[string]any, name string) bool {
	key := escape.FieldPrefix + name
	if value, present := parent[key]; present {
		if role, _, _ := markerkey.Read(syntax, key, value); role == markerkey.UnsetsField {
			return true
		}
	}
	return markerkey.IsValue(syntax, parent[name])
}
