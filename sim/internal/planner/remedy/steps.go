package remedy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
)

// A Step is a command that a person runs before the deploy.
type Step interface {
	// Words are those of a call of ssa-sim or kubectl. There are none for a step that only stands in for an edit.
	Words() []string
	do(context.Context, deploy.Backend) error
}

// write sends a request as a person who has the right to.
func write(ctx context.Context, backend deploy.Backend, request sim.Request) (deploy.Result, error) {
	request.User = authenticationv1.UserInfo{Username: "ssa-sim-fix", Groups: []string{user.SystemPrivilegedGroup}}
	return backend.Write(ctx, request)
}

// A Reassignment is a call of ssa-sim owners.
type Reassignment struct {
	Target api.Ref
	Of     owners.Reassignment
}

// Words implements Step.
func (r Reassignment) Words() []string {
	verb := "transfer"
	if r.Of.To == "" {
		verb = "release"
	}
	named := r.Target.Words()
	words := []string{"ssa-sim", "owners", verb, named[0]}
	if r.Of.Path != "" {
		words = slices.Concat(words, []string{r.Of.Path}, r.Of.MorePaths)
	}
	words = slices.Concat(words, named[1:], []string{"--from", r.Of.From})
	if r.Of.To != "" {
		words = append(words, "--to", r.Of.To)
	}
	return words
}

// do writes as ssa-sim owners does, which refuses a write that changes a value or moves nothing.
func (r Reassignment) do(ctx context.Context, backend deploy.Backend) error {
	live, err := backend.Get(ctx, r.Target)
	if err != nil {
		return err
	}
	r.Of.InVersion = func(apiVersion string) (*unstructured.Unstructured, error) {
		other := r.Target
		other.APIVersion = apiVersion
		found, err := backend.Get(ctx, other)
		return api.Wrap(found), err
	}
	moved, err := owners.Reassign(api.Wrap(live), r.Of)
	if err != nil || moved.Moved == nil {
		return cmp.Or(err, errors.New("the manager owns nothing there"))
	}
	body := encode(api.OwnershipPatch(live, moved.Object.Object, "").Body)
	request := sim.Request{Verb: sim.Patch, Object: api.Wrap(r.Target.Stub()), Body: body, Manager: "ssa-sim-owners"}
	result, err := write(ctx, backend, request)
	if err != nil || !jsonvalue.Equal(api.Declared(live), api.Declared(result.Object.Object)) {
		return cmp.Or(err, errors.New("admission changes a value"))
	}
	return nil
}

func encode(value any) []byte {
	encoded, _ := json.Marshal(value) // It was decoded from JSON.
	return encoded
}

// A patch is a call of kubectl patch. Its body is a list of operations, or an object to merge.
type patch struct {
	target api.Ref
	body   any
}

func (p patch) form() (flag string, _ types.PatchType) {
	if jsonvalue.ListAt(p.body) != nil {
		return "json", types.JSONPatchType
	}
	return "merge", types.MergePatchType
}

func (p patch) Words() []string {
	flag, _ := p.form()
	return slices.Concat([]string{"kubectl", "patch"}, p.target.Words(),
		[]string{"--type", flag, "-p", string(encode(p.body))})
}

func (p patch) do(ctx context.Context, backend deploy.Backend) error {
	request := sim.Request{
		Verb:    sim.Patch,
		Object:  api.Wrap(p.target.Stub()),
		Body:    encode(p.body),
		Manager: "kubectl-patch",
	}
	_, request.PatchType = p.form()
	_, err := write(ctx, backend, request)
	return err
}

// A deletion is a call of kubectl delete.
type deletion struct {
	target  api.Ref
	orphans bool
}

func (d deletion) Words() []string {
	words := append([]string{"kubectl", "delete"}, d.target.Words()...)
	if d.orphans {
		words = append(words, "--cascade=orphan")
	}
	return words
}

func (d deletion) request() sim.Request {
	request := sim.Request{Verb: sim.Delete, Object: api.Wrap(d.target.Stub()), GracePeriodSeconds: new(int64)}
	request.PropagationPolicy = metav1.DeletePropagationBackground
	if d.orphans {
		request.PropagationPolicy = metav1.DeletePropagationOrphan
	}
	return request
}

func (d deletion) do(ctx context.Context, backend deploy.Backend) error {
	_, err := write(ctx, backend, d.request())
	return err
}

// A creation is a call of kubectl create.
type creation struct {
	object api.Object
	words  []string
}

func (c creation) Words() []string { return c.words }

// do accepts an object that the fix for another workload has made.
func (c creation) do(ctx context.Context, backend deploy.Backend) error {
	_, err := write(ctx, backend, sim.Request{Verb: sim.Create, Object: api.Wrap(c.object), Manager: "kubectl-create"})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// unprinted is a step whose values only a person knows.
type unprinted struct{ Step }

func (unprinted) Words() []string { return nil }

func doAll(ctx context.Context, backend deploy.Backend, steps []Step) error {
	for _, step := range steps {
		if err := step.do(ctx, backend); err != nil {
			return err
		}
	}
	return nil
}
