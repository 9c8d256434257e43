package deploy

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/internal/adoption"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
)

const fluxPrefix = dump.FluxPrefix

// flux is Flux's kustomize-controller, as it reconciles one Kustomization.
type flux struct {
	cluster         GitOpsCluster
	namespace, name string
	// kustomization is nil if it could not be read.
	kustomization api.Object
}

// Flux returns kustomize-controller for the [NAMESPACE/]NAME of a Kustomization, which may be unknown.
func Flux(ctx context.Context, cluster GitOpsCluster, kustomization string) Tool {
	f := &flux{cluster: cluster, namespace: "flux-system", name: kustomization}
	if in, name, qualified := strings.Cut(kustomization, "/"); qualified {
		f.namespace, f.name = in, name
	}
	kind := api.Ref{APIVersion: "kustomize.toolkit.fluxcd.io/v1", Kind: "Kustomization"}
	f.kustomization = readSettings(ctx, cluster, kind.At(f.namespace, f.name))
	return f
}

// FluxKustomizationOf reads back the labels that Flux adds.
func FluxKustomizationOf(live api.Object) string {
	return strings.Trim(label(live, fluxPrefix+"namespace")+"/"+label(live, fluxPrefix+"name"), "/")
}

func (*flux) Name() string { return "Flux" }

func (*flux) Manager() string { return managers.Flux }

func (*flux) obeysNamespaceFlag() bool { return false }

func (f *flux) spec() api.Object { return jsonvalue.MapAt(f.kustomization, "spec") }

func (f *flux) Decorate(_ *Run, config api.Object) api.Object {
	if f.name != "" {
		config = withLabel(config, fluxPrefix+"name", f.name)
		config = withLabel(config, fluxPrefix+"namespace", f.namespace)
	}
	config = normalizeAsFlux(config)
	for _, field := range []string{"labels", "annotations"} {
		for key, value := range jsonvalue.MapAt(f.spec(), "commonMetadata", field) {
			config = jsonvalue.With(config, value, "metadata", field, key)
		}
	}
	return config
}

func (f *flux) choose(r *Run) []*Manifest {
	unknown := setIn(f.spec(), "postBuild", "patches", "images", "components", "namePrefix", "nameSuffix", "ignore")
	switch {
	case f.name == "":
		r.Options.NotChecked.Add("what Flux prunes and the metadata that it adds, since no application is named", "")
	case f.kustomization == nil:
		r.Options.NotChecked.Add(
			"the Kustomization's own settings, such as prune and force, since it was not found", "")
	case len(unknown) > 0:
		r.Options.NotChecked.Add("these settings of the Kustomization", strings.Join(unknown, ", "))
	}
	if f.spec()["suspend"] == true {
		r.Options.NotChecked.Add("when Flux applies this, since the Kustomization is suspended", "")
	}
	for _, m := range r.Manifests {
		m.Ref.Namespace = cmp.Or(jsonvalue.TextAt(f.spec(), "targetNamespace"), m.Ref.Namespace)
		m.namedNoNamespace = m.Ref.Namespace == ""
	}
	return r.Manifests
}

// deploy mirrors ApplyAllStaged of Flux's ssa library.
func (f *flux) deploy(ctx context.Context, r *Run) error {
	slices.SortStableFunc(r.Manifests, inFluxOrder)
	var stages [fluxStages][]*Manifest
	for _, m := range r.Manifests {
		if m.namedNoNamespace && m.Ref.Namespace != "" && r.Options.Namespace.Name == "" {
			m.refusal = badRequest("it names no namespace, and Flux has no default one: " +
				"give -n if the Kustomization has a targetNamespace")
		}
		stages[fluxStageOf(m)] = append(stages[fluxStageOf(m)], m)
	}
	for _, stage := range stages {
		if err := f.applyStage(r, stage); err != nil {
			return err
		}
	}
	if r.failed.Load() {
		return nil
	}
	return f.prune(ctx, r)
}

// applyStage makes all the dry runs first. The step of a faulty object makes its own again, which reports it.
func (*flux) applyStage(r *Run, stage []*Manifest) error {
	if r.failed.Load() {
		leaveAlone(stage, "Flux does not come to it, since an earlier stage fails.")
	} else if err := r.stage(Rehearsal, r.rehearse, stage...); err != nil {
		return err
	}
	if faulty := slices.IndexFunc(stage, func(m *Manifest) bool { return m.rehearsed == fails }); faulty >= 0 {
		for _, m := range stage {
			switch m.rehearsed {
			case drifted, inStep:
				m.LeftAlone = fmt.Sprintf("Flux applies nothing beside %v, whose dry run fails.", stage[faulty].Ref)
			case mustBeRecreated:
				m.rehearsed = mayBeLost
			default:
			}
		}
	}
	return r.stage(Member, r.send, stage...)
}

// A rehearsal is what a dry run has shown.
type rehearsal int

const (
	notRehearsed rehearsal = iota
	inStep
	drifted
	mustBeRecreated
	// mayBeLost is for an object that must be recreated, in a stage that fails.
	mayBeLost
	fails
)

// rehearse is send for a manifest that has yet to be rehearsed, and so gets only its dry run.
func (r *Run) rehearse(ctx context.Context, backend Backend, m *Manifest) Report {
	report := r.send(ctx, backend, m)
	if report.Err != nil && readthrough.ReasonOf(report.Err) == nil {
		m.rehearsed = fails
	}
	return Report{}
}

// fluxSays reads a label or an annotation.
func fluxSays(key, value string, objects ...api.Object) bool {
	return slices.ContainsFunc(objects, func(o api.Object) bool {
		return strings.EqualFold(annotation(o, fluxPrefix+key), value) ||
			strings.EqualFold(label(o, fluxPrefix+key), value)
	})
}

// send mirrors ApplyAll of Flux's ssa library: a dry run, then the adoption, and an apply only if something differs.
func (f *flux) send(ctx context.Context, s *step) error {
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
	}
	switch s.manifest.rehearsed {
	case notRehearsed, fails:
		return f.dryRun(ctx, s, live)
	case mayBeLost:
		s.warnings = append(s.warnings,
			"Flux may delete it among its dry runs, and does not create it while another fails")
		return s.write(ctx, s.deleteRequest(live))
	case mustBeRecreated:
		return s.replace(ctx, live, s.forcedApplyRequest())
	default:
	}
	cleaned := false
	if live != nil && !fluxSays("ssa", "merge", s.config, live) {
		cleaned, err = s.adopt(ctx, adoption.Flux)
	}
	switch {
	case err != nil:
		return err
	case !cleaned && s.manifest.rehearsed == inStep:
		return s.skip(ctx, "")
	}
	return s.write(ctx, s.forcedApplyRequest())
}

func (f *flux) dryRun(ctx context.Context, s *step, live api.Object) error {
	request := s.forcedApplyRequest()
	request.DryRun = true
	err := s.write(ctx, request)
	s.report.Request.DryRun = false
	isForced := f.spec()["force"] == true || fluxSays("force", "enabled", s.config, live)
	switch {
	case err != nil && live != nil && isForced && isImmutableToFlux(err):
		s.manifest.rehearsed = mustBeRecreated
		return s.replace(ctx, live, s.forcedApplyRequest())
	case err != nil:
		return err
	case live == nil || hasDrifted(live, s.report.Result.Object.Object):
		s.manifest.rehearsed = drifted
	default:
		s.manifest.rehearsed = inStep
	}
	return nil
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
