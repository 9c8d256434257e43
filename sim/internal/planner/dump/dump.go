package dump

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
)

// A Dump is live objects. Of an object that is there twice, the later counts. It never changes once it is made.
type Dump struct {
	// Survey is nil for a dump that kubectl made. Of several dumps, it has all that any of them was asked.
	Survey  *Survey
	Entries []*Entry

	objects map[api.Key]*Entry
	// collections has the entries of each kind, in each namespace and in all. owned has them by their owners' uids.
	collections map[collection][]*Entry
	owned       map[string][]api.Ref
	// answers has the Survey's reads, with the reason for each that failed.
	answers map[api.Ref]string
	// releases has the Helm releases whose records were listed.
	releases sets.Set[types.NamespacedName]
}

type collection struct {
	kind      schema.GroupKind
	namespace string
}

// New indexes documents.
func New(documents []manifest.Document) (*Dump, error) {
	entries, err := parallel.Map(documents, ReadEntry)
	if err != nil {
		return nil, err
	}
	d := &Dump{
		objects:     make(map[api.Key]*Entry, len(entries)),
		collections: map[collection][]*Entry{},
		owned:       map[string][]api.Ref{},
		answers:     map[api.Ref]string{},
		releases:    sets.New[types.NamespacedName](),
	}
	for _, e := range entries {
		if err := d.add(e); err != nil {
			return nil, err
		}
	}
	d.Entries = slices.DeleteFunc(entries, func(e *Entry) bool { return d.Find(e.Ref) != e })
	for _, e := range d.Entries {
		d.index(e)
	}
	return d, nil
}

func (d *Dump) index(e *Entry) {
	key := e.Ref.Key()
	for _, in := range []collection{{key.Kind, ""}, {key.Kind, key.Namespace}} {
		d.collections[in] = append(d.collections[in], e)
	}
	for _, owner := range e.owners {
		d.owned[owner.UID] = append(d.owned[owner.UID], e.Ref)
	}
}

// Dependents returns the dump's objects that name an object as their owner, or are in it if it is a Namespace.
func (d *Dump) Dependents(owner api.Object) []api.Ref {
	dependents := slices.Clone(d.owned[api.Metadata(owner, "uid")])
	for i := 0; api.RefTo(owner).IsNamespace() && i < len(d.Entries); i++ {
		if d.Entries[i].Ref.Namespace == api.Metadata(owner, "name") {
			dependents = append(dependents, d.Entries[i].Ref)
		}
	}
	return dependents
}

func (d *Dump) add(e *Entry) error {
	if e.Ref.IsSurvey() {
		return d.addSurvey(e)
	}
	if e.Ref.Kind == api.SurveyRef.Kind && strings.HasPrefix(e.Ref.APIVersion, "ssa-sim/") {
		return fmt.Errorf("%s: the dump has the format %s, of a later ssa-sim", e.Document.Place, e.Ref.APIVersion)
	}
	if err := e.Ref.Validate(); err != nil {
		return fmt.Errorf("%s: %w", e.Document.Place, err)
	}
	d.objects[e.Ref.Key()] = e
	return nil
}

func (d *Dump) addSurvey(e *Entry) error {
	survey, err := readSurvey(e.Document)
	if err != nil {
		return err
	}
	d.releases.Insert(types.NamespacedName{Namespace: survey.Namespace, Name: survey.HelmRelease})
	if d.Survey == nil {
		d.Survey = &survey
	} else if err := d.Survey.join(survey); err != nil {
		return fmt.Errorf("%s: %w", e.Document.Place, err)
	}
	for _, unread := range d.Survey.Unread {
		d.answers[inAnyVersion(unread.What)] = unread.Reason
	}
	for _, ref := range d.Survey.Searched {
		d.answers[inAnyVersion(ref)] = ""
	}
	return nil
}

// readSurvey looks at the format first, since a later one may give any other field another form.
func readSurvey(document manifest.Document) (survey Survey, err error) {
	var head struct {
		Format int `json:"format"`
	}
	if err := decode(document, &head); err != nil {
		return survey, err
	}
	if head.Format > currentFormat {
		return survey, fmt.Errorf("%s: the dump has the format %d, and this ssa-sim reads none after %d: upgrade it",
			document.Place, head.Format, currentFormat)
	}
	err = decode(document, &survey)
	return survey, err
}

func inAnyVersion(ref api.Ref) api.Ref {
	ref.APIVersion = ref.GVK().Group
	return ref
}

// CheckOwners refuses a dump that kubectl made without --show-managed-fields.
func (d *Dump) CheckOwners() error {
	hasOwners := slices.ContainsFunc(d.Entries, func(e *Entry) bool { return e.Tracked })
	if d.Survey != nil || len(d.Entries) == 0 || hasOwners {
		return nil
	}
	return fmt.Errorf("%s: the live objects have %w", d.Entries[0].Document.Place, api.ErrNoOwners)
}

// Find returns an object in whichever version the dump has it, or nil.
func (d *Dump) Find(ref api.Ref) *Entry { return d.objects[ref.Key()] }

// HasKind reports whether the dump has an object of a kind.
func (d *Dump) HasKind(kind schema.GroupKind) bool { return d.collections[collection{kind, ""}] != nil }

// CheckRead returns an api.Unread unless the Survey shows whether an object or a collection exists. Without a Survey
// it returns nil.
func (d *Dump) CheckRead(ref api.Ref) error {
	if d.Survey == nil || d.Find(ref) != nil {
		return nil
	}
	if ref.Namespace != "" && d.lacksNamespace(ref.Namespace) {
		return nil
	}
	asked := inAnyVersion(ref)
	for _, covering := range []api.Ref{asked.At("", ""), asked.At(asked.Namespace, ""), asked} {
		if reason, tried := d.answers[covering]; tried && reason == "" {
			return nil
		}
	}
	return api.Unread{What: ref, Reason: d.answers[asked]}
}

// RecordsEveryRead reports a Survey that also has the lists with a selector, and the kinds that are not served.
func (d *Dump) RecordsEveryRead() bool { return d.Survey != nil && d.Survey.Format >= currentFormat }

// CheckSelected is CheckRead for a list with selectors.
func (d *Dump) CheckSelected(wanted Selection) error {
	isWanted := func(read Selection) bool {
		sameSelectors := read.Labels == wanted.Labels && read.Fields == wanted.Fields
		return sameSelectors && inAnyVersion(read.Of) == inAnyVersion(wanted.Of)
	}
	if d.Survey != nil && slices.ContainsFunc(d.Survey.Selected, isWanted) {
		return nil
	}
	return d.CheckRead(wanted.Of)
}

// IsKnownUnserved reports a kind that the cluster was asked for, and does not serve in that version.
func (d *Dump) IsKnownUnserved(gvk schema.GroupVersionKind) bool {
	return d.Survey != nil && slices.Contains(d.Survey.NotServed, api.NewRef(gvk, "", ""))
}

// Select yields the entries of a collection that match a label selector.
func (d *Dump) Select(of api.Ref, selector labels.Selector) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, e := range d.collections[collection{of.GroupKind(), of.Namespace}] {
			if (selector.Empty() || selector.Matches(e.Labels())) && !yield(e) {
				return
			}
		}
	}
}

// HelmHistory returns what the records of a release say, or nil if they were not looked for.
func (d *Dump) HelmHistory(release, namespace string) (*helmrelease.History, error) {
	var records []api.Object
	for _, e := range d.Entries {
		isOfRelease := strings.HasPrefix(e.Ref.Name, helmrelease.NamePrefix(release))
		if isOfRelease && helmrelease.IsRecordName(e.Ref.Kind, e.Ref.Name) && e.Ref.Key().Namespace == namespace {
			records = append(records, e.Object())
		}
	}
	history, err := helmrelease.ReadHistory(release, records)
	wasListed := d.releases.Has(types.NamespacedName{Namespace: namespace, Name: release})
	wasListed = wasListed ||
		d.HasAllOf(namespace) && d.CheckRead(api.Ref{APIVersion: "v1", Kind: "Secret"}.At(namespace, "")) == nil
	if err != nil || history.Last == nil && !wasListed {
		return nil, err
	}
	return &history, nil
}

// SchemaDocuments returns the Survey's schemas as sim.Options takes them.
func (d *Dump) SchemaDocuments() (documents [][]byte) {
	for i := 0; d.Survey != nil && i < len(d.Survey.Schemas); i++ {
		encoded, _ := json.Marshal(d.Survey.Schemas[i]) // It was decoded from JSON.
		documents = append(documents, encoded)
	}
	return documents
}
