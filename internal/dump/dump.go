package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/secret"
)

// A Dump is live objects. Of an object that is there twice, the later counts. It never changes once it is made.
type Dump struct {
	// Survey is nil for a dump that kubectl made. Of several dumps, it has all that any of them was asked.
	Survey  *Survey
	Entries []*Entry

	objects map[api.Key]*Entry
	kinds   sets.Set[schema.GroupKind]
	// answers has the Survey's reads, with the reason for each that failed.
	answers map[api.Ref]string
	// releases has the Helm releases whose records were listed.
	releases sets.Set[types.NamespacedName]
}

// New indexes documents.
func New(documents []manifest.Document) (*Dump, error) {
	entries, err := parallel.Map(documents, ReadEntry)
	if err != nil {
		return nil, err
	}
	d := &Dump{
		objects:  make(map[api.Key]*Entry, len(entries)),
		kinds:    sets.New[schema.GroupKind](),
		answers:  map[api.Ref]string{},
		releases: sets.New[types.NamespacedName](),
	}
	for _, e := range entries {
		if err := d.add(e); err != nil {
			return nil, err
		}
	}
	d.Entries = slices.DeleteFunc(entries, func(e *Entry) bool { return d.Find(e.Ref) != e })
	return d, nil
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
	d.kinds.Insert(e.Ref.GroupKind())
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

// SurveyOf returns the Survey of some documents, which is empty if they have none. It reads no other document.
func SurveyOf(documents []manifest.Document) (Survey, error) {
	var surveys []manifest.Document
	for _, document := range documents {
		if bytes.Contains(document.JSON, []byte(api.SurveyRef.APIVersion+`"`)) {
			surveys = append(surveys, document)
		}
	}
	d, err := New(surveys)
	if err != nil {
		return Survey{}, err
	}
	return ptr.Deref(d.Survey, Survey{}), nil
}

// HasStandIns reports an object of a redacted dump in which some values are not the cluster's.
func (d *Dump) HasStandIns(object api.Object) bool {
	return d.Survey != nil && d.Survey.Redacted && secret.HasStandIns(object)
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
func (d *Dump) HasKind(kind schema.GroupKind) bool { return d.kinds.Has(kind) }

// CheckRead returns an api.Unread unless the Survey shows whether an object or a collection exists. Without a Survey
// it returns nil.
func (d *Dump) CheckRead(ref api.Ref) error {
	if d.Survey == nil || d.Find(ref) != nil {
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

// Covers reports whether the dump would have an object if it existed. A dump that kubectl made is taken to have all
// of a kind, or none.
func (d *Dump) Covers(ref api.Ref) bool {
	if d.Survey == nil {
		return d.HasKind(ref.GroupKind())
	}
	return d.CheckRead(ref) == nil
}

// IsKnownUnserved reports a kind that the cluster was asked for, and does not serve in that version.
func (d *Dump) IsKnownUnserved(gvk schema.GroupVersionKind) bool {
	return d.Survey != nil && slices.Contains(d.Survey.NotServed, api.NewRef(gvk, "", ""))
}

// Select yields the entries of a collection that match a label selector.
func (d *Dump) Select(collection api.Ref, selector labels.Selector) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, e := range d.Entries {
			inCollection := e.Ref.Kind == collection.Kind && e.Ref.GroupKind() == collection.GroupKind() &&
				(collection.Namespace == "" || collection.Namespace == e.Ref.Key().Namespace)
			if inCollection && (selector.Empty() || selector.Matches(e.Labels())) && !yield(e) {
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
