package workloads

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	quota "k8s.io/apiserver/pkg/quota/v1"
	quotageneric "k8s.io/apiserver/pkg/quota/v1/generic"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// Admission charges a quota for what is created. This file does the rest of the quota controller's work.

func (c *Controllers) evaluatorFor(resource schema.GroupResource) quota.Evaluator {
	if config, err := quotainstall.NewQuotaConfigurationForAdmission(c.server.Informers(), nil); err == nil {
		if evaluator := quotageneric.NewRegistry(config.Evaluators()).Get(resource); evaluator != nil {
			return evaluator
		}
	}
	return quotageneric.NewObjectCountEvaluator(resource, nil, "")
}

// usageOf returns what an object, which may be nil, takes of a quota.
func usageOf(evaluator quota.Evaluator, limits *corev1.ResourceQuota, record *storage.Record) corev1.ResourceList {
	if record == nil {
		return nil
	}
	var object runtime.Object = api.Wrap(record.Content)
	switch record.Key.Resource {
	case pods:
		object = decode[corev1.Pod](record)
	case services:
		object = decode[corev1.Service](record)
	case volumeClaims:
		object = decode[corev1.PersistentVolumeClaim](record)
	}
	if matches, err := evaluator.Matches(limits, object); !matches || err != nil {
		return nil
	}
	usage, _ := evaluator.Usage(object) // It has matched the same object.
	return quota.Mask(usage, quota.ResourceNames(limits.Status.Hard))
}

// replenishQuotas gives back what a deleted object or a Pod that has ended took.
func (c *Controllers) replenishQuotas(commit storage.Commit) {
	key := commit.Key
	if key.Resource == quotas && commit.After == nil {
		c.supply(key)
	}
	hasEnded := commit.After == nil || key.Resource == pods && !IsActive(commit.After.Content)
	if commit.Before == nil || !hasEnded || key.Namespace == "" {
		return
	}
	for record := range c.store().List(quotas, key.Namespace) {
		evaluator := c.evaluatorFor(key.Resource)
		limits := decode[corev1.ResourceQuota](record)
		freed := quota.SubtractWithNonNegativeResult(
			usageOf(evaluator, limits, commit.Before), usageOf(evaluator, limits, commit.After))
		if quota.IsZero(freed) {
			continue
		}
		c.server.Rewrite(record.Key, func(object api.Object) api.Object {
			status := decode[corev1.ResourceQuota](&storage.Record{Content: object}).Status
			status.Used = quota.SubtractWithNonNegativeResult(status.Used, freed)
			return jsonvalue.With(object, encode(&status), "status")
		})
		c.retry(func(o obstacle) bool { return o.byQuota })
	}
}

// syncQuota enforces a quota's new limits. It counts only what the status has no usage for.
func (r *round) syncQuota(record *storage.Record) {
	limits := decode[corev1.ResourceQuota](record).DeepCopy()
	limits.Status.Hard = limits.Spec.Hard
	counted := corev1.ResourceList{}
	uncounted := quota.Difference(quota.ResourceNames(limits.Spec.Hard), quota.ResourceNames(limits.Status.Used))
	for _, name := range uncounted {
		counted[name] = r.countUsage(limits, name)
	}
	r.edit(record.Key, func(object api.Object) api.Object {
		used := quota.Add(decode[corev1.ResourceQuota](&storage.Record{Content: object}).Status.Used, counted)
		status := corev1.ResourceQuotaStatus{
			Hard: limits.Spec.Hard,
			Used: quota.Mask(used, quota.ResourceNames(limits.Spec.Hard)),
		}
		return jsonvalue.With(object, encode(&status), "status")
	})
	r.supply(record.Key)
}

func (r *round) countUsage(limits *corev1.ResourceQuota, name corev1.ResourceName) (total resource.Quantity) {
	candidates := []schema.GroupResource{
		pods, services, volumeClaims, configMaps, secrets, replicationControllers, quotas,
	}
	if counted, isCount := strings.CutPrefix(string(name), "count/"); isCount {
		candidates = []schema.GroupResource{schema.ParseGroupResource(counted)}
	}
	for _, candidate := range candidates {
		evaluator := r.evaluatorFor(candidate)
		if len(evaluator.MatchingResources([]corev1.ResourceName{name})) == 0 {
			continue
		}
		for record := range r.store().List(candidate, limits.Namespace) {
			total.Add(usageOf(evaluator, limits, record)[name])
		}
	}
	return total
}

func (c *Controllers) notePeaks(namespace string) {
	for record := range c.store().Latest().List(quotas, namespace) {
		used := decode[corev1.ResourceQuota](record).Status.Used
		c.locked(func(m *memory) { m.peaks[record.Key] = quota.Max(m.peaks[record.Key], used) })
	}
}

// PeakUsage returns the most that has been used of a quota, now or when a controller had just created something.
func (c *Controllers) PeakUsage(namespace, name string) (peak corev1.ResourceList) {
	c.notePeaks(namespace)
	c.locked(func(m *memory) { peak = m.peaks[storage.Key{Resource: quotas, Namespace: namespace, Name: name}] })
	return peak
}
