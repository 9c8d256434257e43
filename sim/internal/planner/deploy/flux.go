package deploy

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/internal/adoption"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

const fluxPrefix = "kustomize.toolkit.fluxcd.io/"

// flux is Flux's kustomize-controller, as it reconciles one Kustomization.
type flux struct {
	namespace, name string
}

// Flux returns kustomize-controller for the [NAMESPACE/]NAME of a Kustomization, which may be unknown.
func Flux(kustomization string) Tool {
	in, name, qualified := strings.Cut(kustomization, "/")
	if !qualified {
		return &flux{namespace: "flux-system", name: kustomization}
	}
	return &flux{namespace: in, name: name}
}

// FluxKustomizationOf reads back the labels that Flux adds.
func FluxKustomizationOf(live api.Object) string {
	return strings.Trim(label(live, fluxPrefix+"namespace")+"/"+label(live, fluxPrefix+"name"), "/")
}

func (*flux) Name() string { return "Flux" }

func (*flux) Manager() string { return managers.Flux }

func (*flux) obeysNamespaceFlag() bool { return false }

func (f *flux) Decorate(_ *Run, config api.Object) api.Object {
	if f.name != "" {
		config = withLabel(config, fluxPrefix+"name", f.name)
		config = withLabel(config, fluxPrefix+"namespace", f.namespace)
	}
	return normalizeAsFlux(config)
}

// fluxOrder has the kinds that Flux applies first, in stages and then by its ReconcileOrder.
var fluxOrder = []string{
	"CustomResourceDefinition", "Namespace", "ClusterRole",
	"RuntimeClass", "PriorityClass", "StorageClass", "IngressClass",
	"ClusterRoleBinding", "ResourceQuota", "ServiceAccount", "Role", "RoleBinding",
	"ConfigMap", "Secret", "Service", "LimitRange",
}

// fluxLast has the kinds that Flux applies after all others, so that they do not judge what serves them.
var fluxLast = []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"}

func fluxRank(m *Manifest) int { return rankIn(fluxOrder, m) + slices.Index(fluxLast, m.Ref.Kind) + 1 }

func (f *flux) choose(r *Run) []*Manifest {
	r.Options.NotChecked.Add("what Flux prunes, substitutes or decrypts, and the Kustomization's own settings, "+
		"such as force, commonMetadata and ignore", "")
	if f.name == "" {
		r.Options.NotChecked.Add("the metadata that Flux adds, since no application is named", "")
	}
	for _, m := range r.Manifests {
		m.namedNoNamespace = m.Ref.Namespace == ""
	}
	byKind := func(a, b *Manifest) int { return cmp.Compare(fluxRank(a), fluxRank(b)) }
	return slices.SortedStableFunc(slices.Values(r.Manifests), byKind)
}

func (*flux) deploy(ctx context.Context, r *Run) error {
	newAccounts := sets.New[api.Ref]()
	for _, m := range r.Manifests {
		switch {
		case m.namedNoNamespace && m.Ref.Namespace != "" && r.Options.Namespace.Name == "":
			m.refusal = badRequest("it names no namespace, and Flux has no default one: " +
				"give -n if the Kustomization has a targetNamespace")
		case m.Ref.Kind == "ServiceAccount":
			if live, err := r.Cluster.Get(ctx, m.Ref); live == nil && err == nil {
				newAccounts.Insert(m.Ref)
			}
		case m.Ref.Kind == "Pod" && newAccounts.Has(dump.ServiceAccountOf(r.Config(m))):
			m.refusal = badRequest("its ServiceAccount is new, and Flux makes the dry run of a whole stage " +
				"before it applies any of it")
		}
	}
	return r.applyAll(ctx)
}

// fluxSays reads a label or an annotation.
func fluxSays(key, value string, objects ...api.Object) bool {
	return slices.ContainsFunc(objects, func(o api.Object) bool {
		return strings.EqualFold(annotation(o, fluxPrefix+key), value) ||
			strings.EqualFold(label(o, fluxPrefix+key), value)
	})
}

// send mirrors ApplyAll of Flux's ssa library: a dry run, then the adoption, and an apply only if something differs.
func (*flux) send(ctx context.Context, s *step) error {
	live, err := s.live(ctx)
	switch {
	case err != nil:
		return err
	case fluxSays("reconcile", "disabled", s.config, live) || fluxSays("ssa", "ignore", s.config, live):
		return s.skip(ctx, "Flux is told to ignore it.")
	case live != nil && fluxSays("ssa", "IfNotPresent", s.config):
		return s.skip(ctx, "Flux applies it only if it is not present.")
	case s.manifest.Decode()["sops"] != nil:
		s.run.Options.NotChecked.Add("objects that SOPS has encrypted", s.manifest.Ref.String())
		return s.skip(ctx, "Flux decrypts it first, so its content is not known.")
	case live == nil:
		return s.write(ctx, s.forcedApplyRequest())
	}
	dryRun := s.forcedApplyRequest()
	dryRun.DryRun = true
	err = s.write(ctx, dryRun)
	s.report.Request.DryRun = false
	if err != nil && isImmutableToFlux(err) && fluxSays("force", "enabled", s.config, live) {
		return s.replace(ctx, live, s.forcedApplyRequest())
	}
	if err != nil {
		return err
	}
	drifted := hasDrifted(live, s.report.Result.Object.Object)
	cleaned := false
	if !fluxSays("ssa", "merge", s.config, live) {
		cleaned, err = s.adopt(ctx, adoption.Flux)
	}
	if err != nil {
		return err
	}
	if !cleaned && !drifted {
		return s.skip(ctx, "")
	}
	return s.write(ctx, s.forcedApplyRequest())
}

// immutableField is how Flux knows a webhook's or a controller's refusal to change a field.
var immutableField = regexp.MustCompile(`is\simmutable|immutable\sfield`)

func isImmutableToFlux(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsConflict(err) || immutableField.MatchString(err.Error())
}

// hasDrifted compares what Flux does: the labels, the annotations, and all but the metadata and the status.
func hasDrifted(live, applied api.Object) bool {
	for _, field := range []string{"labels", "annotations"} {
		if !maps.Equal(jsonvalue.MapAt(live, "metadata", field), jsonvalue.MapAt(applied, "metadata", field)) {
			return true
		}
	}
	return !jsonvalue.EqualExcept(live, applied, "metadata", "status")
}
