package readthrough

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// An origin answers for a real cluster or for a dump. A *dump.Reader is one.
type origin interface {
	// Read fails with an api.Unread if it is not known what exists.
	Read(context.Context, dump.Selection) ([]api.Object, error)
	Describe(context.Context, schema.GroupVersionKind) ([]api.Object, error)
	Dependents(ctx context.Context, owner api.Object) ([]api.Ref, error)
	Nodes(context.Context) ([]dump.Node, error)
	Tracked(ctx context.Context, namespace string, except func(api.Ref) bool) ([]dump.Tracked, error)
	// HelmHistory returns nil if the release's records were not read.
	HelmHistory(ctx context.Context, release, namespace, driver string) (*helmrelease.History, error)
}

// lacksKind is the reason for a read of a kind of which a dump from kubectl has nothing.
const lacksKind = "the dump lacks its kind"

// offline is a dump as an origin.
type offline struct {
	dump   *dump.Dump
	survey dump.Survey
	// applySet is the name of the plan's ApplySet parent, or "".
	applySet  string
	unchecked *unchecked.List
}

func (o offline) Read(_ context.Context, selection dump.Selection) (found []api.Object, err error) {
	ref := selection.Of
	selector, err := labels.Parse(selection.Labels)
	if err != nil {
		return nil, err
	}
	if err := o.checkRead(selection); err != nil {
		return nil, err
	}
	if entry := o.dump.Find(ref); entry != nil {
		found = append(found, entry.Object())
	} else if ref.Name == "" {
		for entry := range o.dump.Select(ref, selector) { // The simulator applies a field selector.
			found = append(found, entry.Object())
		}
	}
	if i := slices.IndexFunc(found, o.isUselessRecord); i >= 0 {
		const reason = "an earlier ssa-sim has redacted it beyond Helm's use: take the dump again"
		return nil, api.Unread{What: api.RefTo(found[i]), Reason: reason}
	}
	return found, nil
}

func (o offline) checkRead(selection dump.Selection) error {
	ref := selection.Of
	isOfApplySet := o.applySet != "" && (ref.Name == o.applySet || selection.Labels != "")
	switch {
	case isOfApplySet && !o.dump.RecordsEveryRead():
		return nil // Such a dump does not say that the parent and the members were looked for.
	case o.dump.Survey == nil && !o.dump.HasKind(ref.GroupKind()):
		return api.Unread{What: ref, Reason: lacksKind}
	}
	return o.dump.CheckSelected(selection)
}

func (o offline) isUselessRecord(object api.Object) bool {
	if !o.survey.Redacted || !helmrelease.IsRecord(object) {
		return false
	}
	record, err := helmrelease.Decode(object)
	return err == nil && record.LacksChart()
}

// crds returns those of a group, or of all if it is empty.
func (o offline) crds(group string) (crds []api.Object) {
	for entry := range o.dump.Select(api.CRDRef(""), labels.Everything()) {
		if strings.HasSuffix(entry.Ref.Name, group) {
			crds = append(crds, entry.Object())
		}
	}
	return crds
}

func (o offline) Describe(_ context.Context, gvk schema.GroupVersionKind) ([]api.Object, error) {
	for _, crd := range o.crds(gvk.Group) {
		if mergeschema.DefinedKind(crd) == gvk.GroupKind() {
			return []api.Object{crd}, nil
		}
	}
	documents := slices.DeleteFunc(slices.Clone(o.survey.Schemas), func(document api.Object) bool {
		paths := slices.Collect(maps.Keys(jsonvalue.MapAt(document, "paths")))
		return len(paths) == 0 || !strings.HasPrefix(paths[0], "/apis/"+gvk.Group+"/")
	})
	if len(documents) == 0 && o.survey.Discovery != nil {
		return nil, api.Unread{What: api.NewRef(gvk, "", "")}
	}
	return documents, nil
}

// Dependents goes by the dump's own objects, unless it is the dump of a command, which records each deletion.
func (o offline) Dependents(ctx context.Context, owner api.Object) ([]api.Ref, error) {
	ref := api.RefTo(owner)
	if dependents, wasRead := o.survey.Dependents[api.Metadata(owner, "uid")]; wasRead {
		return dependents, nil
	}
	if o.dump.HasAllOf(ref.Namespace) || ref.IsNamespace() && o.dump.HasAllOf(ref.Name) {
		return o.dump.Dependents(owner), nil
	}
	isOfWholeCluster := o.survey.Namespaces != nil && ref.Namespace == "" && !ref.IsNamespace()
	if o.survey.Discovery != nil && !isOfWholeCluster {
		return nil, api.Unread{What: ref, Reason: "the dump was not taken for its deletion"}
	}
	if !IsTrial(ctx) {
		o.unchecked.Add("the objects outside the dump that are deleted together with", ref.String())
	}
	return o.dump.Dependents(owner), nil
}

func (o offline) HelmHistory(_ context.Context, release, namespace, _ string) (*helmrelease.History, error) {
	return o.dump.HelmHistory(release, namespace)
}

func (o offline) Nodes(context.Context) ([]dump.Node, error) {
	if o.survey.Nodes == nil {
		return nil, cmp.Or[error](o.dump.CheckRead(dump.AllNodes), api.Unread{What: dump.AllNodes})
	}
	return *o.survey.Nodes, nil
}

func (o offline) Tracked(ctx context.Context, namespace string, except func(api.Ref) bool) ([]dump.Tracked, error) {
	return o.dump.Tracked(ctx, namespace, except)
}
