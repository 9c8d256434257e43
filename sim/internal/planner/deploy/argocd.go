package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/internal/adoption"
)

const (
	argoPrefix   = "argocd.argoproj.io/"
	argoTracking = argoPrefix + "tracking-id"
)

// ArgoCDOptions are what an Application says.
type ArgoCDOptions struct {
	// Application is the Application's name, which may be unknown.
	Application string
	// ServerSide is "true" for the sync option ServerSideApply=true, and "false" without it. Anything else has the
	// live objects tell.
	ServerSide      string
	CreateNamespace bool
}

// argoCD is Argo CD, as it syncs one Application.
type argoCD struct {
	options ArgoCDOptions
	// serverSide is how the Application applies the objects that do not say otherwise.
	serverSide bool
}

// ArgoCD returns Argo CD's application controller.
func ArgoCD(options ArgoCDOptions) Tool { return &argoCD{options: options} }

// ArgoCDApplicationOf reads back the annotation that Argo CD adds.
func ArgoCDApplicationOf(live api.Object) string {
	application, _, _ := strings.Cut(annotation(live, argoTracking), ":")
	return application
}

func (*argoCD) Name() string { return "Argo CD" }

func (*argoCD) Manager() string { return managers.ArgoCD }

func (*argoCD) obeysNamespaceFlag() bool { return false }

func (a *argoCD) Decorate(r *Run, config api.Object) api.Object {
	ref := api.RefTo(config)
	if a.options.Application == "" || ref.IsCRD() {
		return config
	}
	// A cluster-scoped object is tracked under the Application's destination namespace.
	in := cmp.Or(ref.Namespace, r.Options.Namespace.Name)
	id := fmt.Sprintf("%s:%s/%s:%s/%s", a.options.Application, ref.GVK().Group, ref.Kind, in, ref.Name)
	return withAnnotation(config, argoTracking, id)
}

// argoOrder has the kinds that go first within a wave, as far as admission can tell.
var argoOrder = []string{
	"Namespace", "NetworkPolicy", "ResourceQuota", "LimitRange", "ServiceAccount", "Secret", "ConfigMap",
	"StorageClass", "PersistentVolume", "PersistentVolumeClaim", "CustomResourceDefinition",
}

func (a *argoCD) choose(r *Run) []*Manifest {
	r.Options.NotChecked.Add("what Argo CD prunes, its hooks, and the Application's own settings, "+
		"such as Replace and ignoreDifferences", "")
	if a.options.Application == "" {
		r.Options.NotChecked.Add("the metadata that Argo CD adds, since no application is named", "")
	}
	waves := map[*Manifest]int{}
	for _, m := range r.Manifests {
		config := m.Decode()
		waves[m], _ = strconv.Atoi(annotation(config, argoPrefix+"sync-wave")) // It is 0 unless it is a number.
		if annotation(config, argoPrefix+"hook") != "" || annotation(config, "helm.sh/hook") != "" {
			m.LeftAlone = "It is a hook."
			m.Ref.Name = cmp.Or(m.Ref.Name, api.Metadata(config, "generateName"))
		}
	}
	return slices.SortedStableFunc(slices.Values(r.Manifests), func(a, b *Manifest) int {
		return cmp.Or(cmp.Compare(waves[a], waves[b]), cmp.Compare(rankIn(argoOrder, a), rankIn(argoOrder, b)))
	})
}

func (a *argoCD) deploy(ctx context.Context, r *Run) error {
	last := map[api.Key]*Manifest{}
	for _, m := range r.Manifests {
		last[m.Ref.Key()] = m
	}
	r.Manifests = slices.DeleteFunc(r.Manifests, func(m *Manifest) bool { return last[m.Ref.Key()] != m })
	a.serverSide = a.appliesServerSide(ctx, r)
	home := api.NamespaceRef(r.Options.Namespace.Name)
	if a.options.CreateNamespace && home.Name != "" && last[home.Key()] == nil {
		if live, err := r.Cluster.Get(ctx, home); live == nil && err == nil {
			created := ManifestOf(home.Stub())
			created.Undecorated = true
			r.Manifests = append([]*Manifest{created}, r.Manifests...)
		}
	}
	return r.applyAll(ctx)
}

// appliesServerSide finds out from the first live object that Argo CD has synced without options of its own.
func (a *argoCD) appliesServerSide(ctx context.Context, r *Run) bool {
	if chosen, err := strconv.ParseBool(a.options.ServerSide); err == nil {
		return chosen
	}
	anyLive := false
	for _, m := range r.Manifests {
		live, _ := r.Cluster.Get(ctx, m.Ref) // An object that was not read tells nothing.
		anyLive = anyLive || live != nil
		if serverSide, known := syncedServerSide(live); known && annotation(live, argoPrefix+"sync-options") == "" {
			return serverSide
		}
	}
	if anyLive {
		r.Options.NotChecked.Add("whether the Application has ServerSideApply=true, which is assumed: "+
			"without it, give --server-side=false", "")
	}
	return true
}

func syncedServerSide(live api.Object) (serverSide, known bool) {
	entries := fieldset.StoredEntries(live)
	for _, e := range entries {
		if e.Manager == managers.ArgoCD && e.Applied() {
			return true, true
		}
		known = known || e.Manager == managers.ArgoCD && e.Fields.Has(adoption.LastApplied)
	}
	return false, known
}

func hasSyncOption(object api.Object, option string) bool {
	for given := range strings.SplitSeq(annotation(object, argoPrefix+"sync-options"), ",") {
		if strings.TrimSpace(given) == option {
			return true
		}
	}
	return false
}

// send mirrors applyObject of Argo CD's gitops-engine.
func (a *argoCD) send(ctx context.Context, s *step) error {
	live, err := s.live(ctx)
	if err != nil {
		return err
	}
	says := func(option string) bool { return hasSyncOption(s.config, option) || hasSyncOption(live, option) }
	serverSide := (a.serverSide || hasSyncOption(s.config, "ServerSideApply=true")) &&
		!hasSyncOption(s.config, "ServerSideApply=false")
	switch {
	case says("Replace=true"):
		return a.replace(ctx, s, live, says("Force=true"))
	case serverSide:
		if _, err := s.adopt(ctx, adoption.Updaters(managers.KubectlClientSide)); err != nil {
			return err
		}
		return s.applyAndMigrate(ctx, s.forcedApplyRequest())
	}
	err = s.applyClientSide(ctx, live)
	if live != nil && says("Force=true") && (apierrors.IsInvalid(err) || apierrors.IsConflict(err)) {
		return s.replace(ctx, live, s.createRequest())
	}
	return err
}

// replace is kubectl replace. Argo CD never deletes a CRD or a namespace for it, since their objects would go too.
func (*argoCD) replace(ctx context.Context, s *step, live api.Object, force bool) error {
	if live == nil {
		return s.write(ctx, s.createRequest())
	}
	if force && !s.manifest.Ref.IsCRD() && !s.manifest.Ref.IsNamespace() {
		return s.replace(ctx, live, s.createRequest())
	}
	update := s.createRequest()
	update.Verb = sim.Update
	version := api.Metadata(live, "resourceVersion")
	update.Object = api.Wrap(jsonvalue.With(s.config, version, "metadata", "resourceVersion"))
	return s.write(ctx, update)
}
