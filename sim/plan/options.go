package plan

import (
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/rights"
)

// Markers says who reads the markers of a tool's applies. The cluster never does.
type Markers = deploy.Markers

const (
	// MarkersAsData is for a tool that runs as it is, so that the cluster stores or refuses its markers.
	MarkersAsData = deploy.AsData
	// MarkersByProtocol is for a tool under ssa-sim exec, and for a client with package transport.
	MarkersByProtocol = deploy.ByProtocol
)

// Options describe the apply to plan.
type Options struct {
	// KubernetesVersion, if set, is simulated in place of the cluster's.
	KubernetesVersion string
	// Schemas describe the kinds whose CRDs are neither in the cluster nor among the manifests.
	Schemas [][]byte
	// Markers matters only with a HelmRelease or a Tool. Without them ssa-sim itself applies, and reads markers.
	Markers Markers
	Syntax  escape.Syntax

	// Manager is that of Helm or of the tool, if it is empty.
	Manager string
	Force   bool
	// Namespace is that of the manifests that have none. It is the cluster's default if empty.
	Namespace string
	// EnforceNamespace refuses a manifest that names another, as kubectl -n does. Helm, Flux and Argo CD never do.
	EnforceNamespace bool
	// HelmRelease, if set, plans helm upgrade --install, from the release's records in the cluster.
	HelmRelease string
	Helm        HelmOptions
	// Tool adds what "kubectl", "flux" or "argocd" does around an apply.
	Tool string
	// Application is the [NAMESPACE/]NAME of Flux's Kustomization, or the name of Argo CD's
	// Application, for the metadata that they add. If it is empty, the live objects' is kept.
	Application string
	// ApplySet, if set, is the [RESOURCE/]NAME of a parent whose leftover members are pruned.
	ApplySet string

	Report   ReportOptions
	Deployer Deployer
	// ServerDryRun also sends each write to the real server, as a dry run.
	ServerDryRun bool
	// Each, if set, gets each change when it is finished, and the prediction keeps none. A large plan needs that.
	Each func(Change)
}

// A Deployer is the User who will run the deploy, with its Groups. RBAC judges its requests, and admission sees it.
// Without a name, it is an administrator.
type Deployer = rights.Deployer

// HelmOptions are those of helm upgrade. Argo CD has ServerSide and CreateNamespace too, as sync options.
type HelmOptions struct {
	// ServerSide is "auto" (also if empty), "true" or "false".
	ServerSide      string
	TakeOwnership   bool
	CreateNamespace bool
	// Driver is the value of HELM_DRIVER, which says where Helm keeps its records. The default is in Secrets.
	Driver string
}

// ReportOptions say how changes are finished.
type ReportOptions struct {
	// ShowSecrets leaves the values of Secrets unmasked.
	ShowSecrets bool
	// IgnoredPaths are noise, and are left out of each change that does not fail.
	IgnoredPaths []string
	// Shell writes the commands of fixes.
	Shell Shell
}

// backend returns one without a simulator yet.
func (o Options) backend() deploy.Simulated {
	isOwnApply := o.Tool == "" && o.HelmRelease == ""
	if isOwnApply {
		o.Markers = MarkersByProtocol
	}
	return deploy.Simulated{Markers: o.Markers, Syntax: o.Syntax, User: o.Deployer.UserInfo()}
}

// ReadSyntax returns the syntax in which the planned applies are read.
func (o Options) ReadSyntax() escape.Syntax { return o.backend().ReadSyntax() }
