package stock

import (
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/rules"
)

// preparations are the changes that a server makes after the field manager has
// run, and which therefore nobody owns.
var preparations = newVisitor([]hook{
	onWrite(prepareService),
	onWrite(prepareDefinition),
	onWrite(preparePod),
	onWrite(prepareJob),
	onWrite(prepareDaemonSet),
	onWrite(prepareClaim),
	onWrite(prepareAutoscaler),
	onWrite(func(_ place, n, old *corev1.Namespace) {
		if old != nil {
			n.Spec.Finalizers = old.Spec.Finalizers
		} else if !slices.Contains(n.Spec.Finalizers, corev1.FinalizerKubernetes) {
			n.Spec.Finalizers = append(n.Spec.Finalizers, corev1.FinalizerKubernetes)
		}
	}),
	onWrite(func(p place, v, old *corev1.PersistentVolume) {
		switch {
		case old != nil && old.Status.Phase == v.Status.Phase:
			orValue(&v.Status.LastPhaseTransitionTime, old.Status.LastPhaseTransitionTime)
		case old == nil || v.Status.LastPhaseTransitionTime == nil || v.Status.LastPhaseTransitionTime.Equal(old.Status.LastPhaseTransitionTime):
			v.Status.LastPhaseTransitionTime = &metav1.Time{Time: p.write.Now}
		}
	}),
	onWrite(func(_ place, n, old *corev1.Node) {
		notReady := corev1.Taint{Key: corev1.TaintNodeNotReady, Effect: corev1.TaintEffectNoSchedule}
		if old == nil && !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&notReady) }) {
			n.Spec.Taints = append(n.Spec.Taints, notReady) // This is admission, but no cluster runs without it.
		}
	}),
	fill(func(a *corev1.ServiceAccount) {
		for i, secret := range a.Secrets {
			a.Secrets[i] = corev1.ObjectReference{Name: secret.Name}
		}
	}),
	fill(func(e *discoveryv1.Endpoint) { e.DeprecatedTopology = nil }),
	onWrite(func(_ place, d, old *storagev1.CSIDriver) {
		if old != nil && !equality.Semantic.DeepEqual(d.Spec, old.Spec) {
			d.Generation++
		}
	}),
})

func preparePod(p place, pod, old *corev1.Pod) {
	if old != nil {
		orValue(&pod.Status.QOSClass, old.Status.QOSClass)
		return
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: qualityOfService(&pod.Spec)}
	if len(pod.Spec.SchedulingGates) > 0 {
		pod.Status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Time{Time: p.write.Now},
			Reason: corev1.PodReasonSchedulingGated, Message: "Scheduling is blocked due to non-empty scheduling gates",
		}}
	}
	labelKeys.visit(place{review: p.review}, pod)
}

// labelKeys turns a new pod's matchLabelKeys into selectors on its own labels.
var labelKeys = newVisitor([]hook{
	on(func(p place, t *corev1.PodAffinityTerm) {
		selectOwnLabels(p, t.LabelSelector, metav1.LabelSelectorOpIn, t.MatchLabelKeys)
		selectOwnLabels(p, t.LabelSelector, metav1.LabelSelectorOpNotIn, t.MismatchLabelKeys)
	}),
	on(func(p place, c *corev1.TopologySpreadConstraint) {
		selectOwnLabels(p, c.LabelSelector, metav1.LabelSelectorOpIn, c.MatchLabelKeys)
	}),
})

func selectOwnLabels(p place, selector *metav1.LabelSelector, operator metav1.LabelSelectorOperator, keys []string) {
	metadata, err := rules.Metadata(p.write.New)
	for _, key := range keys {
		if err != nil || selector == nil {
			return
		}
		if value, ok := metadata.Labels[key]; ok {
			selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: operator, Values: []string{value}})
		}
	}
}

func qualityOfService(s *corev1.PodSpec) corev1.PodQOSClass {
	var all []corev1.ResourceRequirements
	for _, c := range slices.Concat(s.InitContainers, s.Containers) {
		all = append(all, c.Resources)
	}
	if s.Resources != nil {
		all = []corev1.ResourceRequirements{*s.Resources}
	}
	asks, guaranteed := false, true
	for _, resources := range all {
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			request, limit := resources.Requests[name], resources.Limits[name]
			asks = asks || request.Sign() > 0 || limit.Sign() > 0
			guaranteed = guaranteed && limit.Sign() > 0 && limit.Equal(request)
		}
	}
	switch {
	case !asks:
		return corev1.PodQOSBestEffort
	case guaranteed:
		return corev1.PodQOSGuaranteed
	}
	return corev1.PodQOSBurstable
}

func prepareJob(_ place, job, old *batchv1.Job) {
	if old != nil || ptr.Deref(job.Spec.ManualSelector, false) {
		return
	}
	uid, template := string(job.UID), &job.Spec.Template
	generated := map[string]string{"job-name": job.Name, batchv1.JobNameLabel: job.Name, "controller-uid": uid, batchv1.ControllerUidLabel: uid}
	// A server's defaulted Job shares one map of labels with its template.
	if equality.Semantic.DeepEqual(job.Labels, template.Labels) {
		addMissing(&job.Labels, generated)
	}
	addMissing(&template.Labels, generated)
	orPointer(&job.Spec.Selector, metav1.LabelSelector{})
	addMissing(&job.Spec.Selector.MatchLabels, map[string]string{batchv1.ControllerUidLabel: uid})
}

func prepareDaemonSet(p place, d, old *appsv1.DaemonSet) {
	if p.write.Subresource == rules.Status {
		old = d
	}
	generation, _ := strconv.ParseInt(d.Annotations[appsv1.DeprecatedTemplateGeneration], 10, 64)
	if generation = max(generation, 1); old != nil {
		generation, _ = strconv.ParseInt(old.Annotations[appsv1.DeprecatedTemplateGeneration], 10, 64)
		if !equality.Semantic.DeepEqual(d.Spec.Template, old.Spec.Template) {
			generation++
		}
	}
	setEntry(&d.Annotations, appsv1.DeprecatedTemplateGeneration, strconv.FormatInt(generation, 10))
}

// prepareClaim keeps dataSource and its successor in step.
func prepareClaim(_ place, claim, old *corev1.PersistentVolumeClaim) {
	s := &claim.Spec
	if source := s.DataSource; source != nil && s.DataSourceRef == nil && (old == nil || old.Spec.DataSource == nil) {
		if origin := ptr.Deref(source.APIGroup, "") + "/" + source.Kind; origin != "/PersistentVolumeClaim" && origin != "snapshot.storage.k8s.io/VolumeSnapshot" {
			s.DataSource = nil
		}
	}
	if source := s.DataSource; source != nil {
		orPointer(&s.DataSourceRef, corev1.TypedObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name})
	} else if source := s.DataSourceRef; source != nil && ptr.Deref(source.Namespace, "") == "" {
		s.DataSource = &corev1.TypedLocalObjectReference{APIGroup: source.APIGroup, Kind: source.Kind, Name: source.Name}
	}
}
