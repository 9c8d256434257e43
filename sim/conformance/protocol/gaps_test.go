package protocol_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

// An event is what happens at one gap between the requests of an apply.
type event string

const (
	// crash loses the request, and all that follow it.
	crash event = "crash"
	// crashAfter lets the request through, and loses its reply and all later requests.
	crashAfter event = "crash after the request"
	// lostRequest and lostReply lose only the one.
	lostRequest event = "lost request"
	lostReply   event = "lost reply"
	statusWrite event = "status write"
	rivalApply  event = "apply of a rival"
	secondApply event = "second apply of the same manager"
	deletion    event = "deletion"
)

var events = []event{crash, crashAfter, lostRequest, lostReply, statusWrite, rivalApply, secondApply, deletion}

func (e event) losesSomething() bool {
	return e == crash || e == crashAfter || e == lostRequest || e == lostReply
}

// A shape is a place for a target. They take different ways through the protocol.
type shape struct {
	name, path string
	// with returns a Deployment that has the target's field as some YAML, or not at all.
	with func(field string) api.Object
}

var shapes = []shape{
	{"pruned", ".spec.minReadySeconds", func(field string) api.Object {
		if field == "" {
			return fixture.Deployment("", "", "")
		}
		return fixture.Deployment("", "", "minReadySeconds: "+field)
	}},
	// Pruning would leave the parent as null, so a patch writes the values.
	{"patched", ".spec.template.spec.securityContext.runAsUser", func(field string) api.Object {
		if field == "" {
			return fixture.Deployment("", "", "")
		}
		return fixture.Deployment("", "securityContext: {runAsUser: "+field+"}", "")
	}},
}

// An interruption is one apply that unsets a target, and meets an event at its nth request.
type interruption struct {
	t      *testing.T
	client *testcluster.Client
	name   string
	shape  shape
	event  event
	// owner has set the target. It is empty if the object does not exist yet.
	owner string
	force bool
	nth   int

	requests int
	reached  bool
	// arrived is set once a write has reached the server.
	arrived bool
	// setter is the other manager whose value the target has, if any.
	setter string
	// deletedAfterSeen is set if the object was deleted after the apply had read or created it.
	deletedAfterSeen bool
}

func TestNothingIsLostAtAnyGapBetweenRequests(t *testing.T) {
	testcluster.OnBoth(t, func(t *testing.T, config *rest.Config) {
		client := testcluster.NewClient(t, config)
		for _, shape := range shapes {
			for _, event := range events {
				t.Run(shape.name+"/"+string(event), func(t *testing.T) {
					gaps := interruptEverywhere(interruption{t: t, client: client, shape: shape, event: event})
					assert.GreaterOrEqual(t, gaps, 18, "too few gaps were reached")
				})
			}
		}
	})
}

var objects atomic.Int32

// interruptEverywhere returns how many gaps there were.
func interruptEverywhere(base interruption) (gaps int) {
	for _, owner := range []string{"", "us", "them"} {
		for _, force := range []bool{false, true} {
			for nth := 1; ; nth++ {
				i := base
				i.name = fmt.Sprint("interrupted-", objects.Add(1))
				i.owner = owner
				i.force = force
				i.nth = nth
				i.run()
				if !i.reached {
					break
				}
				gaps++
			}
		}
	}
	return gaps
}

func (i *interruption) String() string {
	return fmt.Sprintf("at request %d, with the owner %q and force %v", i.nth, i.owner, i.force)
}

func (i *interruption) config(field, annotations string) api.Object {
	return fixture.Merged(i.shape.with(field), "metadata: {name: "+i.name+", annotations: {"+annotations+"}}")
}

func (i *interruption) marked() api.Object { return i.config(unset, "run: first") }

func (i *interruption) run() {
	switch i.owner {
	case "us":
		i.client.Apply("us", i.config("5", "run: old, dropped: v"))
	case "them":
		i.client.Apply("us", i.config("", "run: old, dropped: v"))
		i.client.Apply("them", i.config("5", ""))
		i.setter = "them"
	}
	before := i.client.Get(i.marked())
	result, err := protocol.Apply(i.t.Context(), i, request("us", i.force, i.marked()))
	switch {
	case i.reached && i.event.losesSomething():
		i.checkLoss(before, result, err)
	case i.reached && i.event == deletion:
		i.checkDeletion(err)
	case i.reached && i.event == secondApply:
		i.checkSecondApply(err)
	default:
		i.checkOutcome(err, i.force)
		i.checkThatLosersAreNamed(result)
	}
}

var errLost = &url.Error{Op: "Patch", URL: "the server", Err: errors.New("the connection broke")}

// around stands for one request.
func (i *interruption) around(send func() error) error {
	i.requests++
	hasCrashed := i.reached && (i.event == crash || i.event == crashAfter)
	if hasCrashed {
		return errLost
	}
	if i.requests != i.nth {
		return send()
	}
	i.reached = true
	switch i.event {
	case crash, lostRequest:
		return errLost
	case crashAfter, lostReply:
		_ = send() // Its reply is what is lost.
		return errLost
	}
	i.intervene()
	return send()
}

func (i *interruption) intervene() {
	exists := i.client.Get(i.marked()) != nil
	switch {
	case i.event == statusWrite && exists:
		i.client.Patch("controller", fixture.Merged(api.RefTo(i.marked()).Stub(), "status: {replicas: 1}"), "status")
	case i.event == rivalApply:
		i.client.Apply("rival", i.config("7", ""))
		i.setter = "rival"
	case i.event == secondApply:
		second := i.config("", "run: second, extra: v, unset_k8s_io__other: 'true'")
		mustApply(i.t, i.client, "us", false, second)
	case i.event == deletion:
		i.client.Delete(i.marked())
		i.deletedAfterSeen = exists && i.nth > 1
		i.setter = ""
	}
}

func (i *interruption) Get(ctx context.Context) (found api.Object, err error) {
	err = i.around(func() (err error) {
		found, err = i.client.Server(i.marked()).Get(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (i *interruption) Patch(ctx context.Context, patch api.Patch) (answer api.Answer, err error) {
	err = i.around(func() (err error) {
		answer, err = i.client.Server(i.marked()).Patch(ctx, patch)
		i.arrived = i.arrived || err == nil && !patch.DryRun
		return err
	})
	if err != nil {
		return api.Answer{}, err
	}
	return answer, nil
}

func (i *interruption) Type(ctx context.Context) (*mergeschema.Type, error) {
	return i.client.Server(i.marked()).Type(ctx)
}

func (i *interruption) hasValue(object api.Object) bool {
	_, present := pathtext.Resolve(object, i.shape.path)
	return present
}

// checkOutcome is for an apply that has run to its end.
func (i *interruption) checkOutcome(err error, forced bool) {
	stored := i.client.Get(i.marked())
	require.NotRegexp(i.t, "undo|pending", fixture.JSON(stored), "%v: the protocol's own entries stay", i)
	owners := testcluster.ManagersAt(stored, i.shape.path)
	if i.setter != "" && !forced {
		require.True(i.t, apierrors.IsConflict(err), "%v: want a conflict, got %v", i, err)
		require.True(i.t, i.hasValue(stored), "%v: the value is lost", i)
		require.Equal(i.t, []string{i.setter}, owners, "%v", i)
		return
	}
	require.NoError(i.t, err, "%v", i)
	require.False(i.t, i.hasValue(stored), "%v: the value stays", i)
	require.Equal(i.t, []string{"us"}, owners, "%v", i)
	require.Equal(i.t, api.Object{"run": "first"}, jsonvalue.At(stored, "metadata", "annotations"), "%v", i)
	require.Equal(i.t, []string{"us"}, testcluster.ManagersAt(stored, ".metadata.annotations.run"), "%v", i)
}

// checkThatLosersAreNamed looks for a manager that has lost its value, in what the apply found or in a warning.
func (i *interruption) checkThatLosersAreNamed(result protocol.Result) {
	if i.setter == "" || !i.force {
		return
	}
	found := slices.Contains(testcluster.ManagersAt(result.Previous, i.shape.path), i.setter)
	warned := strings.Contains(strings.Join(result.Warnings, "\n"), i.setter)
	require.True(i.t, found || warned, "%v: nothing says that %s lost its value", i, i.setter)
}

func (i *interruption) checkLoss(before api.Object, result protocol.Result, err error) {
	stored := i.client.Get(i.marked())
	if result.Progress == api.NotWritten {
		require.True(i.t, api.Unchanged(before, stored), "%v: a write is called not written", i)
	}
	if i.arrived && i.event == crashAfter {
		require.NotEqual(i.t, api.NotWritten, result.Progress, "%v", i)
	}
	if err == nil { // Only a dry run was lost, which the apply can do without.
		i.checkOutcome(err, i.force)
		return
	}
	tookForGood := i.force && !i.hasValue(stored)
	if i.setter != "" && !tookForGood {
		// The manager's next apply gives back what was handed over, although it has no markers.
		stored = mustApply(i.t, i.client, "us", false, i.config("", "run: plain"))
		require.True(i.t, i.hasValue(stored), "%v: a plain apply has deleted the value", i)
		require.Equal(i.t, []string{i.setter}, testcluster.ManagersAt(stored, i.shape.path), "%v", i)
	}
	_, err = apply(i.t, i.client, "us", false, i.marked())
	i.checkOutcome(err, tookForGood)
}

func (i *interruption) checkDeletion(err error) {
	if !i.deletedAfterSeen {
		i.checkOutcome(err, i.force)
		return
	}
	require.Nil(i.t, i.client.Get(i.marked()), "%v: the object was created again", i)
}

// checkSecondApply accepts either order of the two applies, as long as a third one can still prune them both.
func (i *interruption) checkSecondApply(err error) {
	if i.setter != "" && !i.force {
		require.True(i.t, apierrors.IsConflict(err), "%v: want a conflict, got %v", i, err)
	} else {
		require.NoError(i.t, err, "%v", i)
	}
	stored := i.client.Get(i.marked())
	for name := range jsonvalue.MapAt(stored, "metadata", "annotations") {
		owners := testcluster.ManagersAt(stored, ".metadata.annotations."+name)
		require.Equal(i.t, []string{"us"}, owners, "%v: the annotation %s", i, name)
	}
	_, err = apply(i.t, i.client, "us", i.force, i.marked())
	i.checkOutcome(err, i.force)
}

func (*interruption) KnownType() *mergeschema.Type { return nil }
