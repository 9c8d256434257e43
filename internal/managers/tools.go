package managers

import (
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"
)

// The managers of deploy tools.
const (
	Helm              = "helm"
	Kubectl           = "kubectl"
	KubectlClientSide = "kubectl-client-side-apply"
	// KubectlLastApplied keeps the annotation of client-side apply from being pruned.
	KubectlLastApplied = "kubectl-last-applied"
	KubectlApplySet    = "kubectl-applyset"
	Flux               = "kustomize-controller"
	ArgoCD             = "argocd-controller"
	// ArgoCDReplace comes from Argo CD's user agent, since it names no manager when it replaces an object.
	ArgoCDReplace = "argocd-application-controller"
)

// Controllers is the manager of the controllers of workloads.
const Controllers = "kube-controller-manager"

// A tool is what is known of a deploy tool's manager.
type tool struct {
	// mark is the label or the annotation that the tool puts on its objects, or nil.
	mark fieldpath.Path
	// clientSide is set if the manager's updates write whole manifests.
	clientSide bool
}

func annotation(key string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "annotations", key)
}

func label(key string) fieldpath.Path { return fieldpath.MakePathOrDie("metadata", "labels", key) }

var tools = map[string]tool{
	Helm:              {mark: annotation("meta.helm.sh/release-name"), clientSide: true},
	"helm-controller": {mark: label("helm.toolkit.fluxcd.io/name")},
	Flux:              {mark: label("kustomize.toolkit.fluxcd.io/name")},
	ArgoCD:            {mark: annotation("argocd.argoproj.io/tracking-id"), clientSide: true},
	ArgoCDReplace:     {clientSide: true},
	KubectlClientSide: {clientSide: true},
}

// WritesManifests reports an updater that is known to write whole manifests, client-side.
func WritesManifests(manager string) bool { return tools[manager].clientSide }

// MarkOf returns the label or the annotation that a tool's manager puts on its objects, or nil.
func MarkOf(manager string) fieldpath.Path { return tools[manager].mark }

// IsHelm goes by a manager, which is the name of the program, or by a user agent, which has a capital.
func IsHelm(name string) bool { return strings.HasPrefix(strings.ToLower(name), Helm) }

// Flux and Argo CD have other names as tools than as managers.
const (
	FluxTool   = "flux"
	ArgoCDTool = "argocd"
)
