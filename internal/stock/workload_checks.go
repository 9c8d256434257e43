package stock

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

var workloadChecks = []hook{
	on(func(p place, s *appsv1.DeploymentSpec) {
		checkLongRunning(p, s.Replicas, s.Selector, &s.Template)
		p.at("revisionHistoryLimit").notNegative(s.RevisionHistoryLimit)
		p.at("minReadySeconds").notNegative(&s.MinReadySeconds)
		p.at("progressDeadlineSeconds").invalidIf(*s.ProgressDeadlineSeconds <= s.MinReadySeconds, s.ProgressDeadlineSeconds, "must be greater than minReadySeconds")
		if rolling, at := s.Strategy.RollingUpdate, p.at("strategy.rollingUpdate"); s.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
			at.forbidIf(rolling != nil, "may not be specified when strategy `type` is 'Recreate'")
		} else if rolling != nil {
			surge, unavailable := amount(at.at("maxSurge"), rolling.MaxSurge), amount(at.at("maxUnavailable"), rolling.MaxUnavailable)
			at.at("maxUnavailable").invalidIf(surge == 0 && unavailable == 0, rolling.MaxUnavailable, "may not be 0 when `maxSurge` is 0")
		}
	}),
	on(func(p place, s *appsv1.DaemonSetSpec) {
		checkLongRunning(p, nil, s.Selector, &s.Template)
		if rolling, at := s.UpdateStrategy.RollingUpdate, p.at("updateStrategy.rollingUpdate"); s.UpdateStrategy.Type == appsv1.RollingUpdateDaemonSetStrategyType {
			surge, unavailable := amount(at.at("maxSurge"), rolling.MaxSurge), amount(at.at("maxUnavailable"), rolling.MaxUnavailable)
			at.at("maxSurge").invalidIf(surge != 0 && unavailable != 0, rolling.MaxSurge, "may not be set when maxUnavailable is non-zero")
			at.at("maxUnavailable").invalidIf(surge == 0 && unavailable == 0, rolling.MaxUnavailable, "cannot be 0 when maxSurge is 0")
		}
	}),
	on(func(p place, s *appsv1.ReplicaSetSpec) { checkLongRunning(p, s.Replicas, s.Selector, &s.Template) }),
	on(func(p place, s *corev1.ReplicationControllerSpec) {
		if p.at("template").require(s.Template != nil); s.Template != nil {
			checkLongRunning(p, s.Replicas, &metav1.LabelSelector{MatchLabels: s.Selector}, s.Template)
		}
	}),
	onWrite(checkStatefulSet),
	onWrite(checkJob),
	exactlyOne[batchv1.PodFailurePolicyRule]("condition", "onExitCodes", "onPodConditions"),
	on(func(p place, s *batchv1.JobSpec) {
		p.at("parallelism").notNegative(s.Parallelism)
		p.at("completions").notNegative(s.Completions)
		p.at("backoffLimit").notNegative(s.BackoffLimit)
		p.at("completions").require(s.Completions != nil || ptr.Deref(s.CompletionMode, "") != batchv1.IndexedCompletion)
		if s.Template.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			p.report(field.Required(p.at("template.spec.restartPolicy").path, `valid values: "OnFailure", "Never"`))
		}
	}),
	onWrite(func(p place, c, old *batchv1.CronJob) {
		p.at("spec.jobTemplate.spec.selector").forbidIf(c.Spec.JobTemplate.Spec.Selector != nil, "`selector` will be auto-generated")
		p.at("metadata.name").invalidIf(old == nil && len(c.Name) > 52, c.Name, "must be no more than 52 characters")
		schedule := c.Spec.Schedule
		if p.at("spec.schedule").require(schedule != ""); schedule != "" && !strings.ContainsAny(schedule, "@=") {
			p.at("spec.schedule").invalidIf(len(strings.Fields(schedule)) != 5, schedule, "expected exactly 5 fields")
		}
	}),
	on(func(p place, r *appsv1.ControllerRevision) { p.at("data").require(r.Data.Raw != nil) }),
}

// amount returns a count or a percentage, as a number.
func amount(p place, value *intstr.IntOrString) int {
	if value != nil && value.Type == intstr.String {
		p.valid(value, validation.IsValidPercent(value.StrVal))
	}
	number, _ := intstr.GetScaledValueFromIntOrPercent(value, 100, true) // Its faults have just been reported.
	p.invalidIf(number < 0, value, "must be greater than or equal to 0")
	return number
}

func checkLongRunning(p place, replicas *int32, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	p.at("replicas").notNegative(replicas)
	checkPodSelector(p, selector, template)
	if policy := template.Spec.RestartPolicy; policy != corev1.RestartPolicyAlways {
		p.report(field.NotSupported(p.at("template.spec.restartPolicy").path, policy, []corev1.RestartPolicy{corev1.RestartPolicyAlways}))
	}
	p.at("template.spec.activeDeadlineSeconds").forbidIf(template.Spec.ActiveDeadlineSeconds != nil, fmt.Sprintf("activeDeadlineSeconds in %s is not Supported", p.write.New["kind"]))
}

func checkPodSelector(p place, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	p.at("selector").require(selector != nil)
	if parsed, err := metav1.LabelSelectorAsSelector(selector); err == nil {
		p.at("selector").invalidIf(parsed.Empty(), selector, "empty selector is invalid")
		p.at("template.metadata.labels").invalidIf(!parsed.Matches(labels.Set(template.Labels)), template.Labels, "`selector` does not match template `labels`")
	}
}

// claimTemplateNames returns the volumes that a StatefulSet adds to its pods.
func claimTemplateNames(p place) map[string]bool {
	names := map[string]bool{}
	for _, claim := range jsonvalue.ListAt(p.write.New, "spec", "volumeClaimTemplates") {
		names[jsonvalue.TextAt(claim, "metadata", "name")] = true
	}
	return names
}

func checkStatefulSet(p place, set, old *appsv1.StatefulSet) {
	p, s := p.at("spec"), &set.Spec
	checkLongRunning(p, s.Replicas, s.Selector, &s.Template)
	onDelete := s.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	p.at("updateStrategy.rollingUpdate").invalidIf(onDelete && s.UpdateStrategy.RollingUpdate != nil, s.UpdateStrategy.RollingUpdate, "only allowed for updateStrategy 'RollingUpdate'")
	p.forbidIf(old != nil && p.write.Changes("spec.selector", "spec.serviceName", "spec.podManagementPolicy", "spec.volumeClaimTemplates"),
		"updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy', 'revisionHistoryLimit', 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden")
}

func checkJob(p place, job, old *batchv1.Job) {
	s := &job.Spec
	checkPodSelector(p.at("spec"), s.Selector, &s.Template)
	if old == nil {
		generated := ptr.Deref(s.ManualSelector, false) || len(s.Selector.MatchLabels) == 1 && s.Selector.MatchLabels[batchv1.ControllerUidLabel] == string(job.UID)
		p.at("spec.selector").invalidIf(!generated && !selectsOnlyGenerated(s.Selector, job), s.Selector, "`selector` not auto-generated")
		return
	}
	if *s.CompletionMode != batchv1.IndexedCompletion || !ptr.Equal(s.Completions, s.Parallelism) {
		p.immutable("spec.completions")
	}
	template, before := s.Template.DeepCopy(), &old.Spec.Template
	if *old.Spec.Suspend && old.Status.StartTime == nil {
		template.Labels, template.Annotations = before.Labels, before.Annotations
		t, b := &template.Spec, &before.Spec
		t.NodeSelector, t.Tolerations, t.SchedulingGates, t.Affinity = b.NodeSelector, b.Tolerations, b.SchedulingGates, b.Affinity
	}
	p.at("spec.template").invalidIf(!equality.Semantic.DeepEqual(template, before), field.OmitValueType{}, "field is immutable")
}

func selectsOnlyGenerated(selector *metav1.LabelSelector, job *batchv1.Job) bool {
	for key, value := range selector.MatchLabels {
		if !slices.Contains([]string{job.Name, string(job.UID)}, value) || !strings.HasSuffix(key, "job-name") && !strings.HasSuffix(key, "controller-uid") {
			return false
		}
	}
	return true
}
