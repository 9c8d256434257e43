package deploy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/internal/adoption"
)

// HelmOptions are those of helm upgrade --install.
type HelmOptions struct {
	Release   string
	Namespace string
	// ServerSide is "auto" (also if empty), "true" or "false".
	ServerSide      string
	TakeOwnership   bool
	CreateNamespace bool
	// History is nil if the release's records were not read. An upgrade is then assumed.
	History *helmrelease.History
}

// helm is Helm 4, as it upgrades or installs one release.
type helm struct {
	options HelmOptions

	installs   bool
	serverSide bool
	// adopts is set if the last revision was applied client-side, so that Helm's own updates still own its fields.
	adopts bool
	// previous is the manifest that Helm compares with. byKey has the same objects once they have their namespaces.
	previous []api.Object
	byKey    map[api.Key]api.Object
	// createsNamespace is set if the release's namespace comes from --create-namespace.
	createsNamespace bool
}

// Helm returns helm upgrade --install.
func Helm(options HelmOptions) (_ Tool, err error) {
	if !slices.Contains([]string{"", "auto", "true", "false"}, options.ServerSide) {
		return nil, fmt.Errorf("server-side must be auto, true or false, not %q", options.ServerSide)
	}
	h := &helm{options: options, serverSide: options.ServerSide != "false", adopts: true}
	history := options.History
	if history == nil || history.Current == nil {
		h.installs = history != nil
		return h, nil
	}
	if cmp.Or(options.ServerSide, "auto") == "auto" {
		h.serverSide = history.Last.ServerSide()
	}
	h.adopts = !history.Current.ServerSide()
	h.previous, err = history.Current.Objects()
	return h, err
}

func (*helm) Name() string { return "Helm" }

func (*helm) Manager() string { return managers.Helm }

func (*helm) obeysNamespaceFlag() bool { return false }

// A mark is a label or an annotation by which Helm knows an object as the release's.
type mark struct{ field, key, value string }

func (h *helm) marks() []mark {
	return []mark{
		{"labels", "app.kubernetes.io/managed-by", "Helm"},
		{"annotations", "meta.helm.sh/release-name", h.options.Release},
		{"annotations", "meta.helm.sh/release-namespace", h.options.Namespace},
	}
}

func (h *helm) Decorate(_ *Run, config api.Object) api.Object {
	for _, m := range h.marks() {
		config = jsonvalue.With(config, m.value, "metadata", m.field, m.key)
	}
	return config
}

// MarkedByHelm returns a manifest as Helm sends it for a release.
func MarkedByHelm(manifest api.Object, release, namespace string) api.Object {
	h := helm{options: HelmOptions{Release: release, Namespace: namespace}}
	return h.Decorate(nil, manifest)
}

// PreviousManifests returns those of the last deploy, if the tool keeps them.
func (r *Run) PreviousManifests() []api.Object {
	if h, isHelm := r.Tool.(*helm); isHelm {
		return h.previous
	}
	return nil
}

// missingMarks returns the metadata that an object would need for Helm to count it as the release's.
func (h *helm) missingMarks(live api.Object) (missing []string) {
	for _, m := range h.marks() {
		if jsonvalue.At(live, "metadata", m.field, m.key) != m.value {
			missing = append(missing, m.key+"="+m.value)
		}
	}
	return missing
}

// crdsFolder matches the source of an object in the crds folder of a chart or a subchart.
var crdsFolder = regexp.MustCompile(`^[^/]+/(charts/[^/]+/)*crds/`)

const notUpgraded = "It is in the chart's crds folder, which Helm does not upgrade."

// choose puts the objects of the crds folder first. It leaves out hooks, which are no part of a release.
func (h *helm) choose(r *Run) []*Manifest {
	var definitions, templates []*Manifest
	for _, m := range r.Manifests {
		m.Undecorated = m.Undecorated || crdsFolder.MatchString(m.Source)
		if m.Undecorated {
			if h.options.History != nil && !h.installs {
				m.LeftAlone = notUpgraded
			}
			definitions = append(definitions, m)
			continue
		}
		config := m.Decode()
		annotations := m.ListAnnotations // Helm reads them only at the top of a document.
		if annotations == nil {
			annotations = jsonvalue.MapAt(config, "metadata", "annotations")
		}
		hook, isHook := annotations["helm.sh/hook"].(string)
		generateName := api.Metadata(config, "generateName")
		if isHook {
			if !strings.HasPrefix(hook, "test") {
				r.Options.NotChecked.Add("Helm's hooks", m.Ref.Kind+" "+cmp.Or(m.Ref.Name, generateName))
			}
			if h.runs(hook) {
				r.SkippedHooks = append(r.SkippedHooks,
					api.InNamespace(config, cmp.Or(m.Ref.Namespace, h.options.Namespace)))
			}
			continue
		}
		if generateName != "" {
			m.refusal = badRequest("Helm refuses an object that has both metadata.name and metadata.generateName")
		}
		templates = append(templates, m)
	}
	return append(definitions, templates...)
}

// runs takes the events of a hook.
func (h *helm) runs(events string) bool {
	if h.installs {
		return strings.Contains(events, "-install")
	}
	return strings.Contains(events, "-upgrade")
}

func (h *helm) deploy(ctx context.Context, r *Run) error {
	if h.options.History == nil {
		r.Options.NotChecked.Add("what Helm would delete, whether it owns the objects, and whether it applies "+
			"client-side, since there is no record of the release", "")
	} else if refusal := h.options.History.Refusal; refusal != nil {
		return h.refuse(r, refusal)
	}
	h.resolvePrevious(ctx, r)
	for _, refusal := range h.check(ctx, r) {
		if err := h.refuse(r, refusal); err != nil {
			return err
		}
	}
	r.refuseNewKinds(ctx)
	r.Manifests = slices.DeleteFunc(r.Manifests, func(m *Manifest) bool {
		movedToFolder := m.LeftAlone != "" && h.byKey[m.Ref.Key()] != nil
		return movedToFolder // Helm deletes it, as it does whatever has left the templates.
	})
	if h.installs && h.options.CreateNamespace {
		h.addNamespace(ctx, r)
	}
	if err := r.applyAll(ctx); err != nil {
		return err
	}
	return h.deleteWhatLeft(ctx, r)
}

func (h *helm) refuse(r *Run, cause error) error {
	release := helmrelease.Ref(h.options.Namespace, h.options.Release)
	if !errors.As(cause, new(*helmrelease.DeadEnd)) {
		cause = apierrors.NewBadRequest(cause.Error())
	}
	return r.report(refusalOf(release, r.Options.Manager, cause))
}

func (h *helm) resolvePrevious(ctx context.Context, r *Run) {
	h.byKey = map[api.Key]api.Object{}
	for i, object := range h.previous {
		ref := api.RefTo(object)
		ref.Namespace = api.NamespaceOr(ref.Namespace, h.options.Namespace, r.Cluster.IsNamespaced(ctx, ref))
		h.previous[i] = api.InNamespace(object, ref.Namespace)
		h.byKey[ref.Key()] = h.previous[i]
	}
}

// addNamespace puts the namespace before the manifests. Helm applies it even if it exists.
func (h *helm) addNamespace(ctx context.Context, r *Run) {
	home := api.NamespaceRef(h.options.Namespace)
	live, err := r.Cluster.Get(ctx, home)
	if err != nil {
		return // The plan has assumed that the namespace exists.
	}
	h.createsNamespace = live == nil
	if label(live, "name") == home.Name {
		return
	}
	created := ManifestOf(withLabel(home.Stub(), "name", home.Name))
	created.Undecorated = true
	r.Manifests = append([]*Manifest{created}, r.Manifests...)
}

func (h *helm) send(ctx context.Context, s *step) error {
	live, err := s.live(ctx)
	if err != nil {
		return err
	}
	if s.manifest.Undecorated {
		return h.sendBesideRelease(ctx, s, live)
	}
	original := h.byKey[s.manifest.Ref.Key()]
	isNewToRelease := original["apiVersion"] != s.manifest.Ref.APIVersion
	isOwnNamespace := h.createsNamespace && s.manifest.Ref == api.NamespaceRef(h.options.Namespace)
	if live != nil && isNewToRelease && !isOwnNamespace {
		if err := h.checkOwnership(s, live); err != nil {
			return err
		}
	}
	switch {
	case h.serverSide:
		return h.applyServerSide(ctx, s)
	case live == nil || h.installs && (s.manifest.repeated || isOwnNamespace):
		return s.write(ctx, s.createRequest())
	case original == nil:
		original = s.config
	}
	return s.patchClientSide(ctx, encode(original), live, h.installs && h.options.TakeOwnership)
}

func (h *helm) sendBesideRelease(ctx context.Context, s *step, live api.Object) error {
	switch {
	case h.serverSide:
		request := s.applyRequest()
		request.Force = request.Force && !s.manifest.Ref.IsNamespace()
		return s.write(ctx, request)
	case live == nil:
		return s.write(ctx, s.createRequest())
	case s.manifest.Ref.IsNamespace():
		return s.skip(ctx, "")
	}
	return s.skip(ctx, notUpgraded)
}

func (h *helm) applyServerSide(ctx context.Context, s *step) error {
	if h.adopts {
		if _, err := s.adopt(ctx, adoption.Updaters(s.run.Options.Manager)); err != nil {
			return err
		}
	}
	return s.write(ctx, s.applyRequest())
}

// checkOwnership is for an object that exists, and that the last revision lacks.
func (h *helm) checkOwnership(s *step, live api.Object) error {
	missing := h.missingMarks(live)
	if missing == nil && h.installs && !s.manifest.repeated && h.options.History.Last == nil {
		s.run.Options.NotChecked.Add("what Helm would delete, since objects have the release's annotations, "+
			"but no record of the release was found (are HELM_DRIVER and the namespace right?)", "")
	}
	if missing == nil || h.options.TakeOwnership {
		return nil
	}
	reason := fmt.Sprintf("it exists without %s, so Helm applies nothing unless it is given --take-ownership",
		strings.Join(missing, ", "))
	if h.options.History != nil {
		return apierrors.NewBadRequest(reason)
	}
	s.warnings = append(s.warnings, "if it is new to the release: "+reason)
	return nil
}

func (h *helm) deleteWhatLeft(ctx context.Context, r *Run) error {
	stays := sets.New[api.Key]()
	for _, m := range r.Manifests {
		if !m.Undecorated {
			stays.Insert(m.Ref.Key())
		}
	}
	afterFailure := r.failed.Load()
	for _, object := range h.previous {
		ref := api.RefTo(object)
		if stays.Has(ref.Key()) {
			continue
		}
		stays.Insert(ref.Key())
		if err := h.deleteOne(ctx, r, ref, afterFailure); err != nil {
			return err
		}
	}
	return nil
}

func (h *helm) deleteOne(ctx context.Context, r *Run, ref api.Ref, afterFailure bool) error {
	live, err := r.Cluster.Get(ctx, ref)
	switch {
	case api.IsUnread(err):
		cause := fmt.Errorf("it has left the chart, so Helm deletes it unless it is to be kept, but %w", err)
		return r.report(refusalOf(ref, r.Options.Manager, cause))
	case live == nil:
		return nil
	case helmrelease.IsKept(live):
		return r.keep(ref, "It has left the chart, and Helm keeps it because of its resource policy.")
	}
	remove := r.deleteStep(func(_, _ api.Object) bool { return true })
	return r.stage(Member, func(ctx context.Context, backend Backend, m *Manifest) Report {
		report := remove(ctx, backend, m)
		if afterFailure {
			report.Result.Notes = append(report.Result.Notes,
				api.Explanations("Helm deletes it only once the failures are fixed.")...)
		}
		return report
	}, toDelete(live))
}

// AdoptedByTool returns a live object as the tool's apply will meet it, for the tools whose own updates it adopts.
func (r *Run) AdoptedByTool(live api.Object) api.Object {
	if h, isHelm := r.Tool.(*helm); isHelm && h.adopts {
		live, _ = adoption.Updaters(r.Options.Manager)(live, r.Options.Manager)
	}
	return live
}
