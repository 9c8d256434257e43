// Package tools describes what Helm, kubectl, Flux and Argo CD do around a server-side apply.
package tools

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/adoption"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/survey"
)

type object = map[string]any

// A Tool is how a program applies. The zero value sends a manifest as it is.
type Tool struct {
	// Name is for people, and Manager the tool's own field manager.
	Name, Manager string
	Forces        bool
	// Skip says why an object is left alone, or returns "". live is nil for a new one.
	Skip func(config, live object) string
	// Decorate adds the tool's metadata.
	Decorate func(config object) object
	// AdoptFirst runs before the apply. AdoptAfter runs after one that succeeds, which is then repeated.
	AdoptFirst func(config object) adoption.Rule
	AdoptAfter adoption.Rule
	// Unforetold is what else the tool may do.
	Unforetold string
}

// Named returns a tool. application is Flux's [NAMESPACE/]NAME of a Kustomization, or Argo CD's name of an Application.
func Named(name, application string) (Tool, error) {
	switch {
	case name != "flux" && name != "argocd" && application != "":
		return Tool{}, errors.New("only flux and argocd have an application")
	case name == "":
		return Tool{}, nil
	case name == "kubectl":
		return Tool{Name: name, Manager: "kubectl", AdoptAfter: adoption.Kubectl}, nil
	case name == "flux":
		return flux(application), nil
	case name == "argocd":
		return argoCD(application), nil
	}
	return Tool{}, fmt.Errorf("the tool %q is none of kubectl, flux and argocd", name)
}

func withMetadata(config object, field, key string, value any) object {
	return jsonvalue.With(config, value, "metadata", field, key)
}

const fluxPrefix = "kustomize.toolkit.fluxcd.io/"

// fluxSays reads a label or an annotation.
func fluxSays(key, value string, objects ...object) bool {
	return slices.ContainsFunc(objects, func(o object) bool {
		return strings.EqualFold(jsonvalue.TextAt(o, "metadata", "annotations", fluxPrefix+key), value) || strings.EqualFold(jsonvalue.TextAt(o, "metadata", "labels", fluxPrefix+key), value)
	})
}

func flux(kustomization string) Tool {
	namespace, name, qualified := strings.Cut(kustomization, "/")
	if !qualified {
		namespace, name = "flux-system", kustomization
	}
	return Tool{
		Name: "Flux", Manager: "kustomize-controller", Forces: true,
		Unforetold: "what Flux prunes, substitutes or recreates",
		Skip: func(config, live object) string {
			switch {
			case fluxSays("reconcile", "disabled", config, live) || fluxSays("ssa", "ignore", config, live):
				return "Flux is told to ignore it."
			case live != nil && fluxSays("ssa", "IfNotPresent", config):
				return "Flux applies it only if it is not present."
			}
			return ""
		},
		Decorate: func(config object) object {
			return withMetadata(withMetadata(config, "labels", fluxPrefix+"name", name), "labels", fluxPrefix+"namespace", namespace)
		},
		AdoptFirst: func(config object) adoption.Rule {
			return func(live object, applier string) (object, []string) {
				if fluxSays("ssa", "merge", config, live) {
					return live, nil
				}
				return adoption.Flux(withoutAnnotation(live, corev1.LastAppliedConfigAnnotation), applier)
			}
		},
	}
}

// withoutAnnotation also takes the annotation from its owners, as the update that removes it does.
func withoutAnnotation(live object, key string) object {
	if jsonvalue.At(live, "metadata", "annotations", key) == nil {
		return live
	}
	entries, _ := fieldset.EntriesOf(live) // It has been loaded.
	gone := fieldpath.MakePathOrDie("metadata", "annotations", key)
	if live = withMetadata(live, "annotations", key, nil); jsonvalue.IsEmpty(jsonvalue.MapAt(live, "metadata", "annotations")) {
		live, gone = jsonvalue.With(live, nil, "metadata", "annotations"), gone[:2]
	}
	for i := range entries {
		entries[i].SetFields(fieldset.Without(entries[i].Fields, fieldset.OfPaths([]fieldpath.Path{gone})))
	}
	return fieldset.WithEntries(live, entries)
}

const argoTracking = "argocd.argoproj.io/tracking-id"

func argoCD(application string) Tool {
	return Tool{
		Name: "Argo CD", Manager: "argocd-controller", Forces: true, AdoptAfter: adoption.Kubectl,
		Unforetold: "what Argo CD prunes, its hooks, and its sync options other than ServerSideApply=true",
		Skip: func(config, _ object) string {
			if annotations := jsonvalue.MapAt(config, "metadata", "annotations"); annotations["argocd.argoproj.io/hook"] != nil || annotations["helm.sh/hook"] != nil {
				return "It is a hook."
			}
			return ""
		},
		Decorate: func(config object) object {
			if mergeschema.IsCRD(config) {
				return config
			}
			r := survey.RefTo(config)
			return withMetadata(config, "annotations", argoTracking, fmt.Sprintf("%s:%s/%s:%s/%s", application, r.GVK().Group, r.Kind, r.Namespace, r.Name))
		},
		AdoptFirst: func(object) adoption.Rule { return adoption.Updaters("kubectl-client-side-apply") },
	}
}

// ApplicationOf reads back the metadata that a tool adds.
func ApplicationOf(tool string, live object) string {
	if labels := jsonvalue.MapAt(live, "metadata", "labels"); tool == "flux" {
		return strings.Trim(jsonvalue.TextAt(labels, fluxPrefix+"namespace")+"/"+jsonvalue.TextAt(labels, fluxPrefix+"name"), "/")
	}
	application, _, _ := strings.Cut(jsonvalue.TextAt(live, "metadata", "annotations", argoTracking), ":")
	return application
}
