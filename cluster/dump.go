package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/namespace"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

// DumpOptions add to what [Client.Dump] reads.
type DumpOptions struct {
	// HelmRelease names a release in the batch's namespace, whose records and objects are read too.
	HelmRelease string
	// Redact replaces the values of Secrets, those in the release too.
	Redact bool
}

// Dump reads all that [plan.Run] needs to plan a batch: the live objects, their CRDs, what admission
// reads, and the cluster's version. It never writes. A read that the server refuses is no error: the first
// document says what was looked for and what failed, so that the plan can say what it does not know.
func (c *Client) Dump(ctx context.Context, batch Batch, options DumpOptions) ([]plan.Document, error) {
	b, err := c.begin(ctx, batch)
	if err != nil {
		return nil, err
	}
	d := &dumper{client: c, asked: map[survey.Ref]bool{}, objects: map[survey.Ref]object{}, described: map[schema.GroupKind]bool{}, included: map[*kubeapi.Schema]bool{}, survey: survey.Survey{
		APIVersion: survey.APIVersion, Kind: survey.Kind, Namespace: cmp.Or(batch.Namespace, metav1.NamespaceDefault), Redacted: options.Redact,
	}}
	if d.survey.KubernetesVersion, _, err = c.KubernetesVersion(ctx); err != nil {
		return nil, err
	}
	if d.builtIn, err = sim.New(sim.Options{KubernetesVersion: d.survey.KubernetesVersion}); err != nil {
		return nil, err
	}
	if b.ApplySet != "" {
		members, err := b.snapshotSet(ctx)
		if err != nil {
			return nil, err
		}
		d.keep(members...)
	}
	for _, ref := range survey.Everywhere {
		d.read(ctx, ref)
	}
	for _, o := range b.Objects {
		d.readFor(ctx, o.Object)
	}
	if options.HelmRelease != "" {
		d.readRelease(ctx, options.HelmRelease)
	}
	for _, policy := range slices.Collect(maps.Values(d.objects)) {
		d.readParameters(ctx, policy)
	}
	return d.documents()
}

// A dumper is one call of Dump.
type dumper struct {
	client    *Client
	builtIn   *sim.Simulator
	survey    survey.Survey
	asked     map[survey.Ref]bool
	objects   map[survey.Ref]object
	described map[schema.GroupKind]bool
	included  map[*kubeapi.Schema]bool
	// err is a failure after which nothing more is read.
	err error
}

func (d *dumper) keep(objects ...object) {
	for _, o := range objects {
		if o != nil {
			d.objects[survey.RefTo(o)] = o
		}
	}
}

// note records the answer to a read, and reports whether it succeeded.
func (d *dumper) note(ref survey.Ref, err error) bool {
	var status apierrors.APIStatus
	switch {
	case err == nil || errors.As(err, &notServed{}):
		d.survey.Searched = append(d.survey.Searched, ref)
		return true
	case apierrors.IsForbidden(err):
		d.survey.Unread = append(d.survey.Unread, survey.Unread{What: ref, Reason: "forbidden"})
	case errors.As(err, &status) && !apierrors.IsUnauthorized(err):
		d.survey.Unread = append(d.survey.Unread, survey.Unread{What: ref, Reason: err.Error()})
	default:
		d.err = fmt.Errorf("reading %v: %w", ref, err)
	}
	return false
}

// read gets an object or lists a collection, once.
func (d *dumper) read(ctx context.Context, ref survey.Ref) {
	if d.asked[ref] || d.err != nil {
		return
	}
	d.asked[ref] = true
	if slices.Concat(rest.IsValidPathSegmentName(ref.Name), rest.IsValidPathSegmentName(ref.Namespace)) != nil {
		d.note(ref, nil) // No such object can exist.
		return
	}
	resource, err := d.client.resource(ctx, ref.GVK())
	at := d.client.at(resource, ref.Namespace, ref.Name)
	found := make([]object, 1)
	if err == nil && ref.Name != "" {
		found[0], err = at.Get(ctx)
	} else if err == nil {
		at.Namespace = ref.Namespace
		found, err = at.List(ctx, "")
	}
	if err == nil {
		err = d.describe(ctx, at)
	}
	if d.note(ref, err) {
		d.keep(found...)
	}
}

// describe adds the schema of a kind that is not built in.
func (d *dumper) describe(ctx context.Context, at kubeapi.Address) error {
	if _, unknown := d.builtIn.Type(at.GVK()); unknown == nil || d.described[at.GVK().GroupKind()] {
		return nil
	}
	described, err := d.client.schemas.Of(ctx, at)
	if err != nil {
		return err
	}
	if mergeschema.IsCRD(described.Documents[0]) {
		d.keep(described.Documents...)
	} else if !d.included[described] {
		d.survey.Schemas = append(d.survey.Schemas, described.Documents...)
		d.survey.Unread = append(d.survey.Unread, survey.Unread{What: survey.Ref{APIVersion: at.GVK().GroupVersion().String(), Kind: "the validation rules of " + at.Resource.Group}, Reason: "no CRD to be had"})
	}
	d.described[at.GVK().GroupKind()], d.included[described] = true, true
	return nil
}

// readFor reads what the plan of one manifest needs.
func (d *dumper) readFor(ctx context.Context, config object) {
	ref := survey.RefTo(config)
	if ref.APIVersion == "" || ref.Kind == "" || ref.Name == "" {
		return // The plan skips a hook, and refuses anything else.
	}
	d.read(ctx, ref)
	for _, needed := range slices.Concat(survey.Needs(config), survey.Needs(d.objects[ref])) {
		d.read(ctx, needed)
	}
	d.readParameters(ctx, config)
}

func (d *dumper) readParameters(ctx context.Context, policy object) {
	if parameters, has := survey.Parameters(policy); has {
		d.read(ctx, parameters)
	}
}

// readRelease keeps the records that an upgrade reads, and the objects that it may delete.
func (d *dumper) readRelease(ctx context.Context, name string) {
	d.read(ctx, survey.Namespace(d.survey.Namespace))
	at := d.client.at(metav1.APIResource{Version: "v1", Name: "secrets", Kind: "Secret", Namespaced: true}, d.survey.Namespace, "")
	secrets, err := at.List(ctx, helmrelease.Selector(name))
	if err != nil {
		d.note(survey.Ref{APIVersion: "v1", Kind: "Secret", Namespace: at.Namespace, Name: helmrelease.SecretPrefix(name) + "*"}, err)
		return
	}
	d.survey.HelmRelease = name
	history := make(helmrelease.History, len(secrets))
	for i := 0; i < len(secrets) && d.err == nil; i++ {
		history[i], d.err = helmrelease.Decode(secrets[i])
	}
	if d.err != nil {
		return
	}
	current, _ := history.Current() // The plan reports Helm's refusal.
	for i, record := range history {
		if record == current || record == history.Last() {
			d.keep(secrets[i])
		}
	}
	if current == nil {
		return
	}
	var previous []object
	previous, d.err = current.Objects()
	for _, o := range previous {
		ref := survey.RefTo(o)
		resource, err := d.client.resource(ctx, ref.GVK())
		ref.Namespace, _ = namespace.Choice{Name: at.Namespace}.Resolve(ref.Namespace, err != nil || resource.Namespaced) // Nothing is enforced.
		d.read(ctx, ref)
	}
}

func (d *dumper) documents() ([]plan.Document, error) {
	heading, err := json.Marshal(d.survey)
	documents := []plan.Document{{Place: "the cluster", JSON: heading}}
	for _, ref := range slices.SortedFunc(maps.Keys(d.objects), func(a, b survey.Ref) int { return strings.Compare(a.String(), b.String()) }) {
		o := d.objects[ref]
		var failure error
		if d.survey.Redacted && helmrelease.IsRecord(o) {
			o, failure = helmrelease.Redact(o, survey.Redact)
		} else if d.survey.Redacted {
			o = survey.Redact(o)
		}
		encoded, unencoded := json.Marshal(o)
		documents, err = append(documents, plan.Document{Place: "the cluster", JSON: encoded}), errors.Join(err, failure, unencoded)
	}
	if err = errors.Join(d.err, err); err != nil {
		return nil, err
	}
	return documents, nil
}
