package stock

import (
	"maps"
	"math"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

var workloadDefaults = []hook{
	fill(func(s *appsv1.DeploymentSpec) {
		orPointer(&s.Replicas, 1)
		orPointer(&s.RevisionHistoryLimit, 10)
		orPointer(&s.ProgressDeadlineSeconds, 600)
		if orValue(&s.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType); s.Strategy.Type == appsv1.RollingUpdateDeploymentStrategyType {
			orPointer(&s.Strategy.RollingUpdate, appsv1.RollingUpdateDeployment{})
			orPointer(&s.Strategy.RollingUpdate.MaxUnavailable, intstr.FromString("25%"))
			orPointer(&s.Strategy.RollingUpdate.MaxSurge, intstr.FromString("25%"))
		}
	}),
	fill(func(d *appsv1.DaemonSet) {
		addMissing(&d.Annotations, map[string]string{appsv1.DeprecatedTemplateGeneration: "0"})
		orPointer(&d.Spec.RevisionHistoryLimit, 10)
		s := &d.Spec.UpdateStrategy
		if orValue(&s.Type, appsv1.RollingUpdateDaemonSetStrategyType); s.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			orPointer(&s.RollingUpdate, appsv1.RollingUpdateDaemonSet{})
			orPointer(&s.RollingUpdate.MaxUnavailable, intstr.FromInt32(1))
			orPointer(&s.RollingUpdate.MaxSurge, intstr.FromInt32(0))
		}
	}),
	fill(defaultStatefulSet),
	fill(func(s *appsv1.ReplicaSetSpec) { orPointer(&s.Replicas, 1) }),
	fill(func(c *corev1.ReplicationController) {
		if orPointer(&c.Spec.Replicas, 1); c.Spec.Template != nil {
			orLabels(&c.Spec.Selector, c.Spec.Template.Labels)
			orLabels(&c.Labels, c.Spec.Template.Labels)
		}
	}),
	fill(defaultJob),
	fill(func(p *batchv1.PodFailurePolicyOnPodConditionsPattern) { orValue(&p.Status, corev1.ConditionTrue) }),
	fill(func(s *batchv1.CronJobSpec) {
		orValue(&s.ConcurrencyPolicy, batchv1.AllowConcurrent)
		orPointer(&s.Suspend, false)
		orPointer(&s.SuccessfulJobsHistoryLimit, 3)
		orPointer(&s.FailedJobsHistoryLimit, 1)
	}),
}

func orLabels(labels *map[string]string, ofTemplate map[string]string) {
	if len(*labels) == 0 {
		*labels = maps.Clone(ofTemplate)
	}
}

func defaultStatefulSet(s *appsv1.StatefulSetSpec) {
	orPointer(&s.Replicas, 1)
	orPointer(&s.RevisionHistoryLimit, 10)
	orValue(&s.PodManagementPolicy, appsv1.OrderedReadyPodManagement)
	strategy := &s.UpdateStrategy
	if strategy.Type == "" {
		strategy.Type = appsv1.RollingUpdateStatefulSetStrategyType
		orPointer(&strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	}
	if strategy.Type == appsv1.RollingUpdateStatefulSetStrategyType && strategy.RollingUpdate != nil {
		orPointer(&strategy.RollingUpdate.Partition, 0)
	}
	orPointer(&s.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{})
	orValue(&s.PersistentVolumeClaimRetentionPolicy.WhenDeleted, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	orValue(&s.PersistentVolumeClaimRetentionPolicy.WhenScaled, appsv1.RetainPersistentVolumeClaimRetentionPolicyType)
	for i := range s.VolumeClaimTemplates {
		s.VolumeClaimTemplates[i].TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}
	}
}

func defaultJob(job *batchv1.Job) {
	s := &job.Spec
	if s.Parallelism == nil {
		orPointer(&s.Completions, 1)
	}
	if s.BackoffLimitPerIndex != nil {
		orPointer(&s.BackoffLimit, math.MaxInt32)
	}
	if s.PodFailurePolicy != nil {
		orPointer(&s.PodReplacementPolicy, batchv1.Failed)
	}
	orPointer(&s.Parallelism, 1)
	orPointer(&s.BackoffLimit, 6)
	orPointer(&s.PodReplacementPolicy, batchv1.TerminatingOrFailed)
	orPointer(&s.CompletionMode, batchv1.NonIndexedCompletion)
	orPointer(&s.Suspend, false)
	orPointer(&s.ManualSelector, false)
	orLabels(&job.Labels, s.Template.Labels)
}
