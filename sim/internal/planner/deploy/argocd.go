package deploy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/internal/adoption"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

const (
	argoPrefix   = dump.ArgoPrefix
	argoTracking = dump.ArgoTracking
)

// ArgoCDOptions are what an Application says. They count where that cannot be read, or does not say.
type ArgoCDOptions struct {
	// Application is the Application's [NAMESPACE/]NAME, which may be unknown.
	Application string
	// Namespace is another one in which to look for it.
	Namespace string
	// ServerSide is "true" for the sync option ServerSideApply=true, and "false" without it. Anything else has the
	// Application or the live objects tell.
	ServerSide      string
	CreateNamespace bool
}

// argoCD is Argo CD, as it syncs one Application.
type argoCD struct {
	cluster GitOpsCluster
	options ArgoCDOptions
	// instance is the Application's name in what it tracks.
	instance string
	// application is nil if it could not be read.
	application api.Object
	// serverSide is how the Application applies the objects that do not say otherwise.
	serverSide bool
}

// ArgoCD returns Argo CD's application controller.
func ArgoCD(ctx context.Context, cluster GitOpsCluster, options ArgoCDOptions) Tool {
	a := &argoCD{cluster: cluster, options: options, instance: options.Application}
	if _, name, qualified := strings.Cut(options.Application, "/"); qualified {
		a.instance = name
	}
	kind := api.Ref{APIVersion: "argoproj.io/v1alpha1", Kind: "Application"}
	places := []api.Ref{kind.At("argocd", a.instance), kind.At(options.Namespace, a.instance)}
	// The instance of an Application outside Argo CD's own namespace is NAMESPACE_NAME.
	if in, name, qualified := strings.Cut(strings.Replace(options.Application, "_", "/", 1), "/"); qualified {
		places = []api.Ref{kind.At(in, name)}
	}
	a.application = readSettings(ctx, cluster, places...)
	ref := api.RefTo(a.application)
	if home := jsonvalue.TextAt(a.application, "status", "controllerNamespace"); home != "" && home != ref.Namespace {
		a.instance = ref.Namespace + "_" + ref.Name
	}
	return a
}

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
	if a.instance == "" || ref.IsCRD() {
		return config
	}
	// A cluster-scoped object is tracked under the Application's destination namespace.
	in := cmp.Or(ref.Namespace, r.Options.Namespace.Name)
	id := fmt.Sprintf("%s:%s/%s:%s/%s", a.instance, ref.GVK().Group, ref.Kind, in, ref.Name)
	return withAnnotation(config, argoTracking, id)
}

func (a *argoCD) choose(r *Run) []*Manifest {
	spec := jsonvalue.MapAt(a.application, "spec")
	switch {
	case a.instance == "":
		r.Options.NotChecked.Add("what Argo CD prunes and the metadata that it adds, since no application is named", "")
	case a.application == nil:
		r.Options.NotChecked.Add(
			"the Application's own settings, such as prune and Replace, since it was not found", "")
	case spec["ignoreDifferences"] != nil && a.hasOption("RespectIgnoreDifferences=true"):
		r.Options.NotChecked.Add("the fields that the Application's ignoreDifferences keeps as they are", "")
	}
	r.Options.Namespace.Name = cmp.Or(jsonvalue.TextAt(spec, "destination", "namespace"), r.Options.Namespace.Name)
	for _, m := range r.Manifests {
		if m.Ref.Name == "" && isArgoHook(m.Decode()) {
			nameHook(m)
		}
	}
	return r.Manifests
}

// hasOption reads the Application's sync options.
func (a *argoCD) hasOption(option string) bool {
	return slices.Contains(jsonvalue.ListAt(a.application, "spec", "syncPolicy", "syncOptions"), any(option))
}

// says reads those, and the options of some objects.
func (a *argoCD) says(option string, objects ...api.Object) bool {
	return a.hasOption(option) || slices.ContainsFunc(objects, func(o api.Object) bool {
		return hasSyncOption(o, option)
	})
}

func (a *argoCD) deploy(ctx context.Context, r *Run) error {
	last := map[api.Key]*Manifest{}
	for _, m := range r.Manifests {
		last[m.Ref.Key()] = m
	}
	r.Manifests = slices.DeleteFunc(r.Manifests, func(m *Manifest) bool { return last[m.Ref.Key()] != m })
	a.serverSide = a.appliesServerSide(ctx, r)
	sync := &argoSync{argoCD: a, run: r}
	home := api.NamespaceRef(r.Options.Namespace.Name)
	creates := a.options.CreateNamespace || a.hasOption("CreateNamespace=true")
	if creates && home.Name != "" && last[home.Key()] == nil {
		if live, err := r.Cluster.Get(ctx, home); live == nil && err == nil {
			created := ManifestOf(home.Stub())
			created.Undecorated = true
			r.Manifests = append([]*Manifest{created}, r.Manifests...)
		}
	}
	return sync.do(ctx)
}

// appliesServerSide may find out from the first live object that Argo CD has synced without options of its own.
func (a *argoCD) appliesServerSide(ctx context.Context, r *Run) bool {
	if chosen, err := strconv.ParseBool(a.options.ServerSide); err == nil {
		return chosen
	}
	if a.application != nil {
		return a.hasOption("ServerSideApply=true")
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
	return slices.Contains(listIn(object, argoPrefix+"sync-options"), option)
}

// listIn returns the items of an annotation, which has commas between them.
func listIn(object api.Object, key string) []string {
	return strings.FieldsFunc(annotation(object, key), func(c rune) bool { return c == ',' || unicode.IsSpace(c) })
}

// send mirrors applyObject of Argo CD's gitops-engine.
func (a *argoCD) send(ctx context.Context, s *step) error {
	live, err := s.live(ctx)
	if err != nil {
		return err
	}
	isForced := a.says("Force=true", s.config, live)
	serverSide := (a.serverSide || hasSyncOption(s.config, "ServerSideApply=true")) &&
		!hasSyncOption(s.config, "ServerSideApply=false")
	switch {
	case a.says("Replace=true", s.config, live):
		return a.replace(ctx, s, live, isForced)
	case serverSide:
		if _, err := s.adopt(ctx, adoption.Updaters(managers.KubectlClientSide)); err != nil {
			return err
		}
		return s.applyAndMigrate(ctx, s.forcedApplyRequest())
	}
	err = s.applyClientSide(ctx, live)
	if live != nil && isForced && (apierrors.IsInvalid(err) || apierrors.IsConflict(err)) {
		return s.replace(ctx, live, s.createRequest())
	}
	return err
}

// replace is kubectl replace. Argo CD never deletes a CRD or a namespace for it, since their objects would go too.
func (*argoCD) replace(ctx context.Context, s *step, live api.Object, force bool) error {
	request := s.createRequest()
	request.Manager = managers.ArgoCDReplace
	if live == nil {
		return s.write(ctx, request)
	}
	if force && !s.manifest.Ref.IsCRD() && !s.manifest.Ref.IsNamespace() {
		return s.replace(ctx, live, request)
	}
	request.Verb = sim.Update
	version := api.Metadata(live, "resourceVersion")
	request.Object = api.Wrap(jsonvalue.With(s.config, version, "metadata", "resourceVersion"))
	return s.write(ctx, request)
}
