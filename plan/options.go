package plan

import (
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Document is one object, as JSON, with the Place that errors name. It is decoded only when it is needed, because
// decoded objects take ten times the memory.
type Document = manifest.Document

// Options describe the apply to plan.
type Options struct {
	// Options make the simulator. CRDs in the manifests and in the dump add to its schemas,
	// and a dump of cluster.Client.Dump gives the version if they name none.
	sim.Options
	// Manager is that of Helm or of the tool, if it is empty.
	Manager string
	Force   bool
	// Namespace is that of the manifests that have none. It is "default" if empty.
	Namespace string
	// EnforceNamespace refuses a manifest that names another, as kubectl -n does. Helm, Flux and Argo CD never do.
	EnforceNamespace bool
	// Untracked accepts live objects of which none has managedFields, for a caller
	// who knows that they were not left out.
	Untracked bool
	// HelmRelease, if set, plans helm upgrade --install, from the release's records among the live objects.
	HelmRelease string
	Helm        HelmOptions
	// Tool adds what "kubectl", "flux" or "argocd" does around an apply.
	Tool string
	// WithoutExec says that Helm or the tool runs as it is, and so reads no markers whatever Syntax says.
	// Otherwise it is taken to run under ssa-sim exec.
	WithoutExec bool
	// Application is the [NAMESPACE/]NAME of Flux's Kustomization, or the name of Argo CD's
	// Application, for the metadata that they add. If it is empty, the live objects' is kept.
	Application string
	// ApplySet, if set, is the [RESOURCE/]NAME of a parent whose leftover members are pruned.
	ApplySet string
	// ShowSecrets leaves the values of Secrets unmasked.
	ShowSecrets bool
	// WithoutFixes leaves out the search for causes and fixes, and Shell writes the commands of those.
	WithoutFixes bool
	Shell        Shell
	// ServerDryRun, if set, asks a server about each apply. It is called from several goroutines.
	ServerDryRun func(sim.Request) (sim.Result, error)
	// NotChecked, if set, is told after the last change of each thing that the plan could not take into account.
	NotChecked func(what string)
}

// HelmOptions are those of helm upgrade. Argo CD has ServerSide and CreateNamespace too, as sync options.
type HelmOptions struct {
	// ServerSide is "auto" (also if empty), "true" or "false".
	ServerSide      string
	TakeOwnership   bool
	CreateNamespace bool
	// CRDs are the objects of the chart's crds folder, which only an install creates.
	CRDs []Document
}

// MarkerSyntax returns the syntax in which the planned applies are read.
func (o Options) MarkerSyntax() escape.Syntax {
	syntax := o.Syntax
	if o.WithoutExec && (o.Tool != "" || o.HelmRelease != "") {
		syntax.Mode = escape.Off
	}
	return syntax
}
