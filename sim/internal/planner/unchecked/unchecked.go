// Package unchecked collects what a plan could not take into account.
package unchecked

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

// A List collects what a plan does not check, as topics with examples. The zero value is ready to use, and it is
// safe for concurrent use.
type List struct {
	mu       sync.Mutex
	examples map[string]sets.Set[string]
}

// Add notes a topic, with an example unless that is empty.
func (u *List) Add(topic, example string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.examples == nil {
		u.examples = map[string]sets.Set[string]{}
	}
	if u.examples[topic] == nil {
		u.examples[topic] = sets.New[string]()
	}
	if example != "" {
		u.examples[topic].Insert(example)
	}
}

// Lines returns a line for each topic, in order.
func (u *List) Lines() (lines []string) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(u.examples)) {
		line := topic
		if examples := sets.List(u.examples[topic]); len(examples) > 0 {
			line += ": " + Few(examples)
		}
		lines = append(lines, line)
	}
	return lines
}

// Few names the first of some things, and counts the rest.
func Few(names []string) string {
	const most = 6
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// These topics have several sources.
const (
	PodsNotFollowed       = "whether these workloads get their Pods, which were not followed"
	NoContainerRan        = "that workloads become ready and Jobs succeed: no container ran"
	NoDeployer            = "that the deployer has the permission to write, since --deployer names none"
	PodSecurityExemptions = "whether the server's settings exempt a Pod from the Pod Security level that refuses it"
)

// topics are those for the notes of a simulator that say what it has left out.
var topics = map[sim.NoteKind]string{
	sim.WebhookNotCalled:   "webhooks, which match but are not called",
	sim.FieldDropped:       "whether the feature gates of these fields are on, without which a server drops them",
	sim.PodSecurityUnknown: "the server's default Pod Security level, which would refuse a Pod if it is",
	sim.PodsNotFollowed:    PodsNotFollowed,
	sim.AssumedReady:       "that these custom resources become ready, which is up to their controllers",
	sim.FinalizerRemoved:   "finalizers, which are taken to be removed by their controllers",
}

// TakeNotes notes what a simulator says that it has left out, and returns its other notes.
func (u *List) TakeNotes(notes []sim.Note) (others []sim.Note) {
	for _, note := range notes {
		if topic := topics[note.Kind]; topic != "" {
			u.Add(topic, note.Subject)
		} else {
			others = append(others, note)
		}
	}
	return others
}

// AddSurvey notes what a Survey says could not be read, or not simulated.
func (u *List) AddSurvey(survey dump.Survey) {
	for _, unread := range survey.Unread {
		u.Add("what could not be read ("+unread.Reason+")", unread.What.String())
	}
	if survey.ClusterVersion != "" {
		u.Add(fmt.Sprintf("where the cluster's Kubernetes %s differs from %s, which is simulated in its place",
			survey.ClusterVersion, survey.KubernetesVersion), "")
	}
}

// AddPolicy notes a policy that depends on the user.
func (u *List) AddPolicy(ref api.Ref, text []byte) {
	if api.AsksWho(string(text)) {
		u.Add("who applies, which these policies ask, and is taken to be an administrator", ref.Name)
	}
}
