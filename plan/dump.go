package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/parallel"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/plan/internal/tools"
)

// ErrNoOwners is wrapped by the error for live objects of which none has managedFields.
var ErrNoOwners = errors.New("no managedFields, so conflicts cannot be found: take the dump with kubectl get --show-managed-fields")

// A dump is the live objects. Of one that is there twice, the later counts.
type dump struct {
	entries []*entry
	objects map[key]*entry
	kinds   map[schema.GroupKind]bool
	// limited has the namespaces with a quota.
	limited map[string]bool
	// selectsNamespaces is set if a policy may depend on a namespace's labels.
	selectsNamespaces bool
	// survey is nil for a dump that kubectl made. answers has its reads, with the reason for each that failed.
	survey  *survey.Survey
	answers map[survey.Ref]string
}

var namespaceSelection = regexp.MustCompile(`"namespaceSelector":\s*\{\s*"|namespaceObject`)

func readDump(documents []Document, untracked bool) (*dump, error) {
	entries, err := parallel.Map(documents, readHeader)
	if err != nil {
		return nil, err
	}
	d := &dump{objects: make(map[key]*entry, len(entries)), kinds: map[schema.GroupKind]bool{}, limited: map[string]bool{}, answers: map[survey.Ref]string{}}
	for _, e := range entries {
		if e.APIVersion == survey.APIVersion && e.Kind == survey.Kind {
			err = d.readSurvey(e)
		} else {
			err, d.objects[e.key()], d.kinds[e.key().GroupKind] = e.checkName(), e, true
		}
		if err != nil {
			return nil, err
		}
		if e.Kind == "ResourceQuota" {
			d.limited[e.key().namespace] = true
		}
		d.selectsNamespaces = d.selectsNamespaces || strings.Contains(e.Kind, "AdmissionPolicy") && namespaceSelection.Match(e.JSON)
	}
	d.entries = slices.DeleteFunc(entries, func(e *entry) bool { return d.objects[e.key()] != e })
	if !untracked && d.survey == nil && len(d.entries) > 0 && !slices.ContainsFunc(d.entries, (*entry).tracked) {
		return nil, fmt.Errorf("%s: the live objects have %w", d.entries[0].Place, ErrNoOwners)
	}
	return d, nil
}

func (d *dump) readSurvey(e *entry) error {
	if d.survey == nil {
		d.survey = &survey.Survey{}
	}
	if err := json.Unmarshal(e.JSON, d.survey); err != nil {
		return fmt.Errorf("%s: %w", e.Place, withoutGoTypes(err))
	}
	for _, ref := range d.survey.Searched {
		d.answers[anyVersion(ref)] = ""
	}
	for _, unread := range d.survey.Unread {
		d.answers[anyVersion(unread.What)] = unread.Reason
	}
	return nil
}

func anyVersion(ref survey.Ref) survey.Ref {
	ref.APIVersion = ref.GVK().Group
	return ref
}

// whyUnread returns "" if a survey shows whether an object or a collection exists, or if there is no survey.
func (d *dump) whyUnread(ref survey.Ref) string {
	if d.survey == nil || d.objects[keyFor(ref)] != nil {
		return ""
	}
	asked := anyVersion(ref)
	for _, scope := range []survey.Ref{{Namespace: asked.Namespace}, {}} {
		if reason, listed := d.answers[survey.Ref{APIVersion: asked.APIVersion, Kind: asked.Kind, Namespace: scope.Namespace}]; listed && reason == "" {
			return ""
		}
	}
	switch reason, tried := d.answers[asked]; {
	case !tried:
		return "the dump was not taken for it"
	case reason != "":
		return "it could not be read (" + reason + ")"
	}
	return ""
}

// covers reports whether the dump would have an object if it existed. One of kubectl's is taken to have all of a kind, or none.
func (d *dump) covers(ref survey.Ref) bool {
	if d.survey == nil {
		return d.kinds[ref.GVK().GroupKind()]
	}
	return d.whyUnread(ref) == ""
}

// definitionsFor returns the dump's CRDs that the inputs or policies need, or that the inputs change. The
// rest, which may be hundreds, are not worth compiling unless all are asked for.
func (d *dump) definitionsFor(inputs []*entry, parameters map[schema.GroupKind]bool, all bool) (needed []*entry) {
	wanted, keys := maps.Clone(parameters), map[key]bool{}
	for _, input := range inputs {
		wanted[input.key().GroupKind], keys[input.key()] = true, true
	}
	for _, e := range d.entries {
		if !e.isDefinition() || len(wanted) == 0 {
			continue
		}
		crd, _ := e.object() // Its header has been read, so it is JSON.
		if all || keys[e.key()] || wanted[mergeschema.DefinedKind(crd)] {
			needed = append(needed, e)
		}
	}
	return needed
}

func (d *dump) parameterKinds(inputs []*entry) map[schema.GroupKind]bool {
	found := map[schema.GroupKind]bool{}
	for _, e := range slices.Concat(d.entries, inputs) {
		if parameters, has := e.parameters(); has {
			found[parameters.GVK().GroupKind()] = true
		}
	}
	return found
}

func (d *dump) history(release tools.HelmRelease) (history helmrelease.History, err error) {
	for _, e := range d.entries {
		if e.Kind != "Secret" || e.key().namespace != release.Namespace || !strings.HasPrefix(e.Metadata.Name, helmrelease.SecretPrefix(release.Name)) {
			continue
		}
		object, _ := e.object() // Its header has been read, so it is JSON.
		record, err := helmrelease.Decode(object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", e.Place, err)
		}
		if record.Name == release.Name {
			history = append(history, record)
		}
	}
	return history, nil
}

// application returns the one that a tool has marked the first live input with, or "".
func (d *dump) application(tool string, inputs []*entry) string {
	for _, input := range inputs {
		for _, e := range d.entries {
			if e.Kind == input.Kind && e.Metadata.Name == input.Metadata.Name {
				object, _ := e.object() // Its header has been read, so it is JSON.
				if name := tools.ApplicationOf(tool, object); name != "" {
					return name
				}
			}
		}
	}
	return ""
}

// strangers finds the signs of a wrong namespace or a wrong dump, either of which
// would plan every object as new and so find no conflict. fromCluster is set if the
// dump was read for just these inputs.
func (d *dump) strangers(inputs []*entry, fromCluster bool) map[*entry]string {
	elsewhere, planned := map[key]string{}, map[key]bool{}
	for _, input := range inputs {
		planned[input.key()] = true
	}
	for _, e := range d.entries {
		if !planned[e.key()] {
			elsewhere[keyOf(e.key().GroupKind, "", e.Metadata.Name)] = e.key().namespace
		}
	}
	warnings, found := map[*entry]string{}, false
	for _, input := range inputs {
		if d.objects[input.key()] != nil {
			found = true
		} else if other := elsewhere[keyOf(input.key().GroupKind, "", input.Metadata.Name)]; other != "" {
			warnings[input] = fmt.Sprintf("it is planned as new, but the dump has an object of this kind and name in the namespace %q: is -n missing?", other)
		}
	}
	if !found && !fromCluster && len(warnings) == 0 && len(inputs) > 0 && len(d.entries) > 0 {
		warnings[inputs[0]] = "the dump has none of the objects, so all are planned as new: is it the right one?"
	}
	return warnings
}
