package merge_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/merge"
)

// A story is some writes to a Pod's spec, and what the last of them must give.
type story struct {
	// Each write is a verb, a manager and a spec, such as "apply ci {hostname: a}". The verbs are apply, force and
	// update.
	writes []string
	spec   string
	// owners has the paths beneath spec that each manager owns, but for those that have members of their own.
	owners map[string]string
	// fails is a part of the last write's error, if it has one.
	fails string
}

func (s story) check(t *testing.T) {
	var live *unstructured.Unstructured
	var err error
	for _, write := range s.writes {
		require.NoError(t, err)
		words := strings.SplitN(write, " ", 3)
		verb := merge.Apply
		if words[0] == "update" {
			verb = merge.Update
		}
		live, err = verb(podType(t), live, pod(words[2]), merge.Options{Manager: words[1], Force: words[0] == "force"})
	}
	if s.fails != "" {
		assert.ErrorContains(t, err, s.fails)
		return
	}
	require.NoError(t, err)
	assert.Equal(t, pod(s.spec).Object["spec"], live.Object["spec"])
	if s.owners != nil {
		assert.Equal(t, s.owners, leavesByManager(live))
	}
}

func leavesByManager(live *unstructured.Unstructured) map[string]string {
	owners := map[string]string{}
	for _, entry := range fieldset.StoredEntries(live.Object) {
		paths := strings.Join(fixture.PathTexts(fieldset.Leaves(entry.Fields).Paths()), " ")
		owners[entry.Manager] = strings.ReplaceAll(paths, ".spec.", "")
	}
	return owners
}

func checkAll(t *testing.T, stories map[string]story) {
	for name, s := range stories {
		t.Run(name, s.check)
	}
}

func TestStep1MergesTheConfiguration(t *testing.T) {
	checkAll(t, map[string]story{
		"maps merge key by key": {
			writes: []string{"apply a {overhead: {cpu: '1'}}", "apply b {overhead: {memory: '2'}}"},
			spec:   "{overhead: {cpu: '1', memory: '2'}}",
			owners: map[string]string{"a": "overhead.cpu", "b": "overhead.memory"},
		},
		"an atomic list is replaced": {
			writes: []string{"apply a {tolerations: [{key: p}, {key: q}]}", "apply a {tolerations: [{key: r}]}"},
			spec:   "{tolerations: [{key: r}]}",
			owners: map[string]string{"a": "tolerations"},
		},
		"items merge by their keys": {
			writes: []string{
				"apply a {containers: [{name: p, image: i}]}", "apply b {containers: [{name: p, tty: true}]}",
			},
			spec: "{containers: [{name: p, image: i, tty: true}]}",
		},
		"new items go last": {
			writes: []string{"apply a {containers: [{name: p}]}", "apply b {containers: [{name: q}]}"},
			spec:   "{containers: [{name: p}, {name: q}]}",
		},
		"shared items take the configuration's order": {
			writes: []string{
				"apply a {containers: [{name: p}, {name: q}]}", "apply b {containers: [{name: q}, {name: p}]}",
			},
			spec: "{containers: [{name: q}, {name: p}]}",
		},
		"a value of the wrong type is refused": {writes: []string{"apply a {hostname: 1}"}, fails: "expected string"},
		"a key given twice is refused": {
			writes: []string{"apply a {containers: [{name: p}, {name: p}]}"},
			fails:  "duplicate entries",
		},
		"a field both set and unset is refused": {
			writes: []string{"apply a {hostname: h, unset_k8s_io__hostname: true}"},
			fails:  "hostname",
		},
	})
}

func TestStep2PrunesWhatIsNoLongerApplied(t *testing.T) {
	checkAll(t, map[string]story{
		"a field goes": {
			writes: []string{"apply a {hostname: h, subdomain: s}", "apply a {hostname: h}"},
			spec:   "{hostname: h}",
			owners: map[string]string{"a": "hostname"},
		},
		"a shared field stays": {
			writes: []string{"apply a {hostname: h, subdomain: s}", "apply b {subdomain: s}", "apply a {hostname: h}"},
			spec:   "{hostname: h, subdomain: s}",
			owners: map[string]string{"a": "hostname", "b": "subdomain"},
		},
		"an item goes with the fields that an updater added": {
			writes: []string{
				"apply a {containers: [{name: p}, {name: q}]}",
				"update u {containers: [{name: p}, {name: q, tty: true}]}",
				"apply a {containers: [{name: p}]}",
			},
			spec:   "{containers: [{name: p}]}",
			owners: map[string]string{"a": `containers[name="p"].name`},
		},
	})
}

func TestStep3RemovesTheTargetsOfMarkers(t *testing.T) {
	checkAll(t, map[string]story{
		"a field goes, in the value syntax": {
			writes: []string{"apply a {hostname: h, subdomain: s}", "force b {subdomain: {k8s_io__value: unset}}"},
			spec:   "{hostname: h}",
			owners: map[string]string{"a": "hostname", "b": "subdomain"},
		},
		"an item goes, in the prefix syntax": {
			writes: []string{
				"apply a {containers: [{name: p}, {name: q}]}",
				"force b {containers: [{name: q, unset_k8s_io: true}]}",
			},
			spec: "{containers: [{name: p}]}",
		},
		"a map that this empties goes": {
			writes: []string{
				"apply a {hostname: h, overhead: {cpu: '1'}}", "force b {overhead: {unset_k8s_io__cpu: true}}",
			},
			spec: "{hostname: h}",
		},
		"an emptied map that an applier owns stays": {
			writes: []string{
				"apply c {overhead: {}}",
				"apply a {overhead: {cpu: '1'}}",
				"force b {overhead: {unset_k8s_io__cpu: true}}",
			},
			spec: "{overhead: {}}",
		},
	})
}

func TestStep4FindsConflicts(t *testing.T) {
	checkAll(t, map[string]story{
		"changing a field conflicts": {
			writes: []string{"apply a {hostname: h}", "apply b {hostname: i}"},
			fails:  `conflict with "a": .spec.hostname`,
		},
		"unsetting a field conflicts": {
			writes: []string{"apply a {hostname: h}", "apply b {unset_k8s_io__hostname: true}"},
			fails:  `conflict with "a": .spec.hostname`,
		},
		"setting a field whose absence is owned conflicts": {
			writes: []string{"apply a {subdomain: s, unset_k8s_io__hostname: true}", "apply b {hostname: h}"},
			fails:  `conflict with "a": .spec.hostname`,
		},
		"the same value is shared": {
			writes: []string{"apply a {hostname: h}", "apply b {hostname: h}"},
			spec:   "{hostname: h}",
			owners: map[string]string{"a": "hostname", "b": "hostname"},
		},
	})
}

func TestStep5MovesOwnership(t *testing.T) {
	checkAll(t, map[string]story{
		"force takes only what it changes": {
			writes: []string{"apply a {hostname: h, subdomain: s}", "force b {hostname: i, subdomain: s}"},
			spec:   "{hostname: i, subdomain: s}",
			owners: map[string]string{"a": "subdomain", "b": "hostname subdomain"},
		},
		"a manager that loses everything loses its entry": {
			writes: []string{"apply a {hostname: h}", "force b {hostname: i}"},
			spec:   "{hostname: i}",
			owners: map[string]string{"b": "hostname"},
		},
		"an update takes a field without force": {
			writes: []string{"apply a {hostname: h, subdomain: s}", "update u {hostname: i, subdomain: s}"},
			spec:   "{hostname: i, subdomain: s}",
			owners: map[string]string{"a": "subdomain", "u": "hostname"},
		},
	})
}
