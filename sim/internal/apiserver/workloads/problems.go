package workloads

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// An obstacle keeps a Pod from being created, or from starting.
type obstacle struct {
	cause error
	// root is the workload that a user would name, and rootRef the same for a report.
	root    storage.Key
	rootRef api.Ref
	// missing is the object whose absence is the cause, if there is one. need is set if a kubelet waits for it.
	missing storage.Key
	need    *need
	// isRefusal is set if admission is the cause, and plugin names the part of it. A policy may read any object.
	isRefusal, byPolicy, byQuota, byWebhook bool
	plugin                                  string
}

func (r *round) block(waiting *storage.Record, o obstacle) {
	root := r.rootOf(waiting)
	o.root = root.Key
	o.rootRef = api.RefTo(root.Content)
	r.locked(func(m *memory) { m.blocked[waiting.Key] = o })
}

func (r *round) risk(waiting *storage.Record, o obstacle) {
	root := r.rootOf(waiting)
	o.rootRef = api.RefTo(root.Content)
	r.locked(func(m *memory) {
		isSame := func(known obstacle) bool { return known.cause.Error() == o.cause.Error() }
		if !slices.ContainsFunc(m.risks[root.Key], isSame) {
			m.risks[root.Key] = append(slices.Clip(m.risks[root.Key]), o)
		}
	})
}

// refused takes a creation that has failed. pod is nil if that was not of a Pod. If the cluster may not refuse it, the
// workload is taken to become ready.
func (r *round) refused(owner *storage.Record, pod *corev1.Pod, result handlers.Result, err error) {
	o := obstacle{
		cause:     withoutRandomName(err, pod),
		isRefusal: true,
		byPolicy:  wasRefusedBy(result, "ValidatingAdmissionPolicy", "MutatingAdmissionPolicy"),
		byQuota:   wasRefusedBy(result, "ResourceQuota"),
		byWebhook: wasRefusedBy(result, "MutatingAdmissionWebhook", "ValidatingAdmissionWebhook"),
	}
	for _, note := range result.Notes {
		if note.Kind == api.AdmissionRefused {
			o.plugin = note.Subject
		}
	}
	if pod != nil && wasRefusedBy(result, "ServiceAccount") {
		o.missing = accountOf(owner.Key.Namespace, &pod.Spec)
	}
	mutator := slices.IndexFunc(result.Notes, func(note api.Note) bool { return note.MayMutate })
	root := r.rootOf(owner)
	switch {
	case r.restsOnUnread(o, pod, result):
		r.giveUpFollowing(root)
	case mutator >= 0 && !o.byWebhook:
		o.cause = fmt.Errorf("%w, unless the webhook %s prevents that", o.cause, result.Notes[mutator].Subject)
		r.risk(owner, o)
		r.assume(root)
	default:
		r.block(owner, o)
		return
	}
	r.enqueue(owner.Key)
	for _, sibling := range r.children(root, replicaSets) {
		r.enqueue(sibling.Key)
	}
}

// restsOnUnread reports a refusal for the lack of an object that could not be read.
func (r *round) restsOnUnread(o obstacle, pod *corev1.Pod, result handlers.Result) bool {
	switch {
	case o.byPolicy:
		return r.server.HasUnreadParameters()
	case pod == nil:
		return false
	case wasRefusedBy(result, "Priority"):
		o.missing = storage.Key{Resource: priorityClasses, Name: pod.Spec.PriorityClassName}
	case wasRefusedBy(result, "RuntimeClass"):
		o.missing = storage.Key{Resource: runtimeClasses, Name: ptr.Deref(pod.Spec.RuntimeClassName, "")}
	}
	return o.missing.Name != "" && !r.store().Knows(storage.Query{Key: o.missing})
}

func wasRefusedBy(result handlers.Result, plugins ...string) bool {
	return slices.ContainsFunc(result.Notes, func(note api.Note) bool {
		return note.Kind == api.AdmissionRefused && slices.Contains(plugins, note.Subject)
	})
}

// withoutRandomName keeps a report the same from run to run.
func withoutRandomName(err error, pod *corev1.Pod) error {
	if pod == nil || pod.Name != "" {
		return err
	}
	prefix := pod.GenerateName[:min(len(pod.GenerateName), names.MaxGeneratedNameLength)]
	generated := regexp.MustCompile(`"` + regexp.QuoteMeta(prefix) + `\w{5}"`)
	return errors.New(generated.ReplaceAllLiteralString(err.Error(), `"`+prefix+`"`))
}

// A Problem is something that keeps a workload's Pods from running.
type Problem struct {
	Workload api.Ref
	// Object is the workload, which must not be changed. It is nil for a risk.
	Object api.Object
	// RefusedBy names the admission plugin that refuses its Pods, if one does.
	RefusedBy string
	// Needs has all that its Pods need and lack.
	Needs []Need
	// Cause is in the words of the server, or of the kubelet.
	Cause error
	// IsCertain is false for a risk, which something outside the simulator may remove.
	IsCertain bool
	// IsAbsence is set if the cause is that an object does not exist.
	IsAbsence bool
	// IsUntouched is set for a workload that was stuck already, and that no write has changed.
	IsUntouched bool
	// Ready and Wanted count Pods. Wanted is 0 if a workload has no such number.
	Ready, Wanted int64
}

// Problems returns what is in the way now, with at most one certain problem for each workload.
func (c *Controllers) Problems() (problems []Problem) {
	var m memory
	c.locked(func(current *memory) { m = current.clone() })
	explained := sets.New[storage.Key]()
	for _, key := range sortedKeys(sets.KeySet(m.blocked)) {
		o := m.blocked[key]
		if root := c.store().Peek(o.root); root != nil && !isDeleted(root) && !explained.Has(o.root) {
			explained.Insert(o.root)
			problem := certain(root, o.cause)
			problem.RefusedBy = o.plugin
			problem.Needs = c.unmetNeeds(root)
			problem.IsAbsence = o.missing != storage.Key{}
			problem.IsUntouched = !m.touched.Has(o.root)
			problems = append(problems, problem)
		}
	}
	for _, key := range sortedKeys(m.touched.Union(m.idle).Difference(explained)) {
		if root := c.store().Peek(key); root != nil && !isDeleted(root) && !IsFinished(root.Content) {
			explained.Insert(key)
			problems = append(problems, c.unfinished(root, !m.touched.Has(key)))
		}
	}
	for _, key := range sortedKeys(sets.KeySet(m.risks)) {
		for _, o := range m.risks[key] {
			if o.need == nil || c.lack(*o.need) != nil {
				problems = append(problems, Problem{Workload: o.rootRef, Cause: o.cause})
			}
		}
	}
	return append(problems, c.withdrawals(m, explained)...)
}

func certain(root *storage.Record, cause error) Problem {
	problem := Problem{Workload: api.RefTo(root.Content), Object: root.Content, Cause: cause, IsCertain: true}
	if root.Key.Resource != pods {
		problem.Ready, problem.Wanted = countsOf(root.Content)
	}
	return problem
}

// unfinished explains a workload that the Pods which it has already hold up.
func (c *Controllers) unfinished(root *storage.Record, isUntouched bool) Problem {
	owners := append(c.children(root, replicaSets), root)
	for _, owner := range owners {
		for _, pod := range c.activePods(owner) {
			if cause := c.firstLack(pod.Namespace, &pod.Spec, nil); cause != nil && !isReady(pod) {
				problem := certain(root, cause)
				problem.Needs = c.unmetNeeds(root)
				problem.IsAbsence = true
				problem.IsUntouched = isUntouched
				return problem
			}
		}
	}
	if isUntouched {
		problem := certain(root, errors.New("it is not ready now, and nothing in this run changes that"))
		problem.IsUntouched = true
		return problem
	}
	return Problem{
		Workload: api.RefTo(root.Content),
		Cause:    errors.New("its rollout waits for Pods that are not ready now"),
	}
}

// firstLack looks at all needs, or only at those for some objects.
func (c *Controllers) firstLack(namespace string, spec *corev1.PodSpec, only sets.Set[storage.Key]) error {
	for _, n := range needsOf(namespace, spec) {
		if only != nil && !only.Has(n.object) {
			continue
		}
		if cause := c.lack(n); cause != nil {
			return cause
		}
	}
	return nil
}

// withdrawals finds the workloads that still need a Secret, a ConfigMap or a key that has gone. The Pods that run go
// on, but a rollout takes longer than the deletion does.
func (c *Controllers) withdrawals(m memory, explained sets.Set[storage.Key]) (problems []Problem) {
	collections := sets.New[storage.Key]()
	for key := range m.withdrawn {
		for _, resource := range []schema.GroupResource{deployments, statefulSets, daemonSets, cronJobs} {
			collections.Insert(storage.Key{Resource: resource, Namespace: key.Namespace})
		}
	}
	for _, collection := range sortedKeys(collections) {
		for workload := range c.store().List(collection.Resource, collection.Namespace) {
			cause := c.firstLack(collection.Namespace, podSpecOf(workload), m.withdrawn)
			if cause == nil || explained.Has(workload.Key) || isDeleted(workload) {
				continue
			}
			problems = append(problems, Problem{
				Workload:  api.RefTo(workload.Content),
				Cause:     fmt.Errorf("no new Pod of it can start after this run: %w", cause),
				IsCertain: m.rolled.Has(workload.Key) && m.suppliers.job == "",
				IsAbsence: true,
			})
		}
	}
	return problems
}
