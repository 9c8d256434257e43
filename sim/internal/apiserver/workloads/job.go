package workloads

import (
	"cmp"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// mostJobPods is the number of Pods after which a Job's other completions are taken to go alike.
const mostJobPods = 100

// syncJob runs the Pods one after the other, which needs the least of a quota.
func (r *round) syncJob(record *storage.Record) {
	job := decode[batchv1.Job](record)
	isOthers := ptr.Deref(job.Spec.ManagedBy, batchv1.JobControllerName) != batchv1.JobControllerName
	if IsFinished(record.Content) || ptr.Deref(job.Spec.Parallelism, 1) == 0 {
		return
	}
	completions := max(ptr.Deref(job.Spec.Completions, 1), 1)
	if isOthers || !r.follows(record) {
		r.completeJob(record, completions)
		return
	}
	succeeded := int32(0)
	for _, pod := range r.children(record, pods) {
		if decode[corev1.Pod](pod).Status.Phase == corev1.PodSucceeded {
			succeeded++
		}
	}
	succeeded = max(succeeded, job.Status.Succeeded)
	active := len(r.activePods(record))
	for ; active == 0 && succeeded < min(completions, mostJobPods); succeeded++ {
		pod := r.createPod(record, podFor(record, &job.Spec.Template))
		if pod == nil || pod.Status.Phase != corev1.PodSucceeded {
			break
		}
	}
	if succeeded >= min(completions, mostJobPods) {
		r.completeJob(record, completions)
		return
	}
	status := job.Status.DeepCopy()
	status.StartTime = cmp.Or(status.StartTime, new(metav1.NewTime(r.server.Now())))
	status.Succeeded = succeeded
	status.Active = int32(len(r.activePods(record)))
	r.set(record.Key, encode(status), "status")
}

func (r *round) completeJob(record *storage.Record, completions int32) {
	const reason = batchv1.JobReasonCompletionsReached
	status := api.Object{
		"startTime":      cmp.Or(jsonvalue.TextAt(record.Content, "status", "startTime"), r.now()),
		"completionTime": r.now(),
		"succeeded":      int64(completions),
		"conditions": []any{
			r.condition(record.Content, string(batchv1.JobSuccessCriteriaMet), true, reason),
			r.condition(record.Content, string(batchv1.JobComplete), true, reason),
		},
	}
	if jsonvalue.At(record.Content, "spec", "completionMode") == string(batchv1.IndexedCompletion) {
		status["completedIndexes"] = strings.TrimSuffix(fmt.Sprint("0-", completions-1), "-0")
	}
	r.set(record.Key, status, "status")
	r.noticeRun(record, &decode[batchv1.Job](record).Spec.Template.Spec)
}

// syncCronJob tries a Pod of the template in a dry run.
func (r *round) syncCronJob(record *storage.Record) {
	spec := decode[batchv1.CronJob](record).Spec
	if ptr.Deref(spec.Suspend, false) || !r.follows(record) {
		return
	}
	r.ensureDefaultAccount(record)
	pod := podFor(record, &spec.JobTemplate.Spec.Template)
	result, err := r.create(record, pod, true)
	switch {
	case err == nil:
		r.meetsNeeds(record, &pod.Spec)
	case wasRefusedBy(result, "ResourceQuota"): // There may be room when its time comes.
		r.risk(record, obstacle{cause: withoutRandomName(err, pod)})
	default:
		r.refused(record, pod, result, err)
	}
}
