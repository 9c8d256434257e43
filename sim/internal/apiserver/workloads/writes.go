package workloads

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	kubecontroller "k8s.io/kubernetes/pkg/controller"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// committed passes a commit on, and makes the object's controller dirty.
func (r *round) committed(commit storage.Commit) {
	r.noticeAny(commit)
	record := cmp.Or(commit.After, commit.Before)
	if owner := r.controllerOf(record); owner != nil && isWorkload(record.Key) {
		r.enqueue(owner.Key)
	}
	r.follow(commit)
}

// edit stores an object as change returns it, without admission. It starts again if another write came first.
func (r *round) edit(key storage.Key, change func(api.Object) api.Object) {
	if commit, changed := r.server.Rewrite(key, change); changed {
		r.committed(commit)
	}
}

func (r *round) set(key storage.Key, value any, path ...string) {
	r.edit(key, func(object api.Object) api.Object { return jsonvalue.With(object, value, path...) })
}

func (r *round) remove(key storage.Key) { r.edit(key, func(api.Object) api.Object { return nil }) }

// create makes an object as the controller of its owner does, whose name policies may ask for.
func (r *round) create(owner *storage.Record, object runtime.Object, dryRun bool) (handlers.Result, error) {
	kinds, _, err := legacyscheme.Scheme.ObjectKinds(object)
	if err != nil {
		return handlers.Result{}, err
	}
	content, err := gotype.ToJSON(object, nil)
	if err != nil {
		return handlers.Result{}, err
	}
	content["apiVersion"], content["kind"] = kinds[0].ToAPIVersionAndKind()
	key := storage.Key{
		Resource:  resourceOf(kinds[0]),
		Namespace: owner.Key.Namespace,
		Name:      api.Metadata(content, "name"),
	}
	if key.Name != "" {
		r.store().Fill(storage.Query{Key: key}, nil) // The workload's selector would have found it.
	}
	result, err := r.server.Do(r.ctx, handlers.Request{
		Verb:            handlers.Create,
		Kind:            kinds[0],
		Namespace:       key.Namespace,
		Name:            key.Name,
		Content:         content,
		Manager:         managers.Controllers,
		FieldValidation: metav1.FieldValidationIgnore,
		DryRun:          dryRun,
		User:            controllerAccount(owner.Key.Resource),
	})
	for _, note := range result.Notes {
		if note.Kind == api.WebhookNotCalled || note.Kind == api.PodSecurityUnknown {
			r.note(note)
		}
	}
	r.notePeaks(key.Namespace)
	for _, commit := range result.Commits {
		r.committed(commit)
	}
	return result, err
}

var controllerNames = map[schema.GroupResource]string{
	deployments:            "deployment-controller",
	replicaSets:            "replicaset-controller",
	replicationControllers: "replication-controller",
	statefulSets:           "statefulset-controller",
	daemonSets:             "daemon-set-controller",
	jobs:                   "job-controller",
	cronJobs:               "job-controller",
}

func controllerAccount(resource schema.GroupResource) user.Info {
	return &user.DefaultInfo{
		Name:   serviceaccount.MakeUsername(metav1.NamespaceSystem, controllerNames[resource]),
		Groups: append(serviceaccount.MakeGroupNames(metav1.NamespaceSystem), user.AllAuthenticated),
	}
}

// podFor returns a Pod from a workload's template.
func podFor(owner *storage.Record, template *corev1.PodTemplateSpec) *corev1.Pod {
	pod, _ := kubecontroller.GetPodFromTemplate(template, api.Wrap(owner.Content), referenceTo(owner)) // It has a name.
	return pod
}

// createPod creates a Pod and tries to start it. It returns the Pod as it is then, or nil if it was refused.
func (r *round) createPod(owner *storage.Record, pod *corev1.Pod) *corev1.Pod {
	r.ensureDefaultAccount(owner)
	result, err := r.create(owner, pod, false)
	if err != nil {
		r.refused(owner, pod, result, err)
		return nil
	}
	key := keyOf(pods, api.Wrap(result.Object))
	if created := r.store().Peek(key); created != nil {
		r.startPod(created)
	}
	if started := r.store().Peek(key); started != nil {
		return decode[corev1.Pod](started)
	}
	return nil
}

// ensureDefaultAccount does the work of the controller that gives each namespace one.
func (r *round) ensureDefaultAccount(owner *storage.Record) {
	key := accountOf(owner.Key.Namespace, &corev1.PodSpec{})
	if r.store().Get(key) == nil {
		// Without it, the Pod is refused.
		_, _ = r.create(owner, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: key.Name}}, false)
	}
}

func accountOf(namespace string, spec *corev1.PodSpec) storage.Key {
	return storage.Key{
		Resource:  serviceAccounts,
		Namespace: namespace,
		Name:      cmp.Or(spec.ServiceAccountName, "default"),
	}
}

// condition returns a condition with the time at which it came to have its status.
func (c *Controllers) condition(of api.Object, conditionType string, isTrue bool, reason string) api.Object {
	status := string(corev1.ConditionFalse)
	if isTrue {
		status = string(corev1.ConditionTrue)
	}
	since := c.now()
	if known := conditionOf(of, conditionType); known["status"] == status {
		since = cmp.Or(jsonvalue.TextAt(known, "lastTransitionTime"), since)
	}
	condition := api.Object{"type": conditionType, "status": status, "lastTransitionTime": since}
	switch api.RefTo(of).Kind { // These have a second time, which their Go types write even if it is null.
	case "Deployment":
		condition["lastUpdateTime"] = since
	case "Pod", "Job":
		condition["lastProbeTime"] = nil
	}
	if reason != "" {
		condition["reason"] = reason
	}
	return condition
}

func (c *Controllers) now() string { return c.server.Now().UTC().Format(time.RFC3339) }

func conditionOf(object api.Object, conditionType string) api.Object {
	for _, condition := range jsonvalue.ListAt(object, "status", "conditions") {
		if jsonvalue.At(condition, "type") == conditionType {
			return jsonvalue.MapAt(condition)
		}
	}
	return nil
}

func hasCondition(object api.Object, conditionType string) bool {
	return conditionOf(object, conditionType)["status"] == string(corev1.ConditionTrue)
}
