package stock

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var podChecks = []hook{
	onWrite(checkPodUpdate),
	on(func(p place, t *corev1.PodTemplateSpec) {
		checkLabels(p.at("labels"), t.Labels)
		p.report(apivalidation.ValidateAnnotations(t.Annotations, p.at("annotations").path)...)
		p.at("spec.ephemeralContainers").forbidIf(len(t.Spec.EphemeralContainers) > 0, "ephemeral containers not allowed in pod template")
	}),
	on(checkPodSpec),
	on(checkContainer),
	on(func(p place, v *corev1.EnvVar) {
		p.at("name").named(v.Name, validation.IsRelaxedEnvVarName)
		p.at("valueFrom").invalidIf(v.Value != "" && v.ValueFrom != nil, "", "may not be specified when `value` is not empty")
	}),
	on(func(p place, port *corev1.ContainerPort) {
		if p.at("containerPort").require(port.ContainerPort != 0); port.ContainerPort != 0 {
			p.at("containerPort").valid(port.ContainerPort, validation.IsValidPortNum(int(port.ContainerPort)))
		}
		if port.Name != "" {
			p.at("name").valid(port.Name, validation.IsValidPortName(port.Name))
		}
	}),
	on(func(p place, r *corev1.ResourceRequirements) {
		for _, name := range slices.Sorted(maps.Keys(r.Requests)) {
			request := r.Requests[name]
			if limit, ok := r.Limits[name]; ok {
				p.at("requests").invalidIf(request.Cmp(limit) > 0, request.String(), fmt.Sprintf("must be less than or equal to %s limit of %s", name, limit.String()))
			}
		}
	}),
	on(func(p place, list *corev1.ResourceList) {
		for _, name := range slices.Sorted(maps.Keys(*list)) {
			quantity := (*list)[name]
			p.key(string(name)).invalidIf(quantity.Sign() < 0, quantity.String(), "must be greater than or equal to 0")
		}
	}),
	on(func(p place, t *corev1.Toleration) {
		exists := t.Operator == corev1.TolerationOpExists
		p.at("operator").invalidIf(t.Key == "" && !exists, t.Operator, "operator must be Exists when `key` is empty, which means \"match all values and all keys\"")
		p.at("operator").invalidIf(t.Value != "" && exists, t.Value, "value must be empty when `operator` is 'Exists'")
		p.at("effect").invalidIf(t.TolerationSeconds != nil && t.Effect != corev1.TaintEffectNoExecute, t.Effect, "effect must be 'NoExecute' when `tolerationSeconds` is set")
	}),
	on(func(p place, c *corev1.SecurityContext) {
		privileged, confined := c.Privileged != nil && *c.Privileged, c.AllowPrivilegeEscalation != nil && !*c.AllowPrivilegeEscalation
		p.invalidIf(privileged && confined, c, "cannot set `allowPrivilegeEscalation` to false and `privileged` to true")
	}),
	on(func(p place, s *corev1.SeccompProfile) { checkProfile(p, string(s.Type), s.LocalhostProfile) }),
	on(func(p place, s *corev1.AppArmorProfile) { checkProfile(p, string(s.Type), s.LocalhostProfile) }),
	on(func(p place, a *corev1.HTTPGetAction) { checkPort(p.at("port"), a.Port) }),
	on(func(p place, a *corev1.TCPSocketAction) { checkPort(p.at("port"), a.Port) }),
	on(func(p place, v *corev1.Volume) { p.at("name").named(v.Name, validation.IsDNS1123Label) }),
	exactlyOne[corev1.ProbeHandler]("handler type"),
	exactlyOne[corev1.LifecycleHandler]("handler type"),
	exactlyOne[corev1.VolumeSource]("volume type"),
	exactlyOne[corev1.EnvVarSource]("source"),
	exactlyOne[corev1.EnvFromSource]("source", "configMapRef", "secretRef"),
	exactlyOne[corev1.DownwardAPIVolumeFile]("source", "fieldRef", "resourceFieldRef"),
	exactlyOne[corev1.PodResourceClaim]("source", "resourceClaimName", "resourceClaimTemplateName"),
	atMostOne[corev1.VolumeProjection]("volume type"),
	atMostOne[corev1.VolumeMount]("sub-path", "subPath", "subPathExpr"),
	requires[corev1.ExecAction]("command"),
	requires[corev1.GRPCAction]("port"),
	requires[corev1.HTTPHeader]("name"),
	requires[corev1.VolumeMount]("name", "mountPath"),
	requires[corev1.VolumeDevice]("name", "devicePath"),
	requires[corev1.ObjectFieldSelector]("fieldPath"),
	requires[corev1.ResourceFieldSelector]("resource"),
	requires[corev1.ConfigMapKeySelector]("name", "key"),
	requires[corev1.SecretKeySelector]("name", "key"),
	requires[corev1.ConfigMapEnvSource]("name"),
	requires[corev1.SecretEnvSource]("name"),
	requires[corev1.ConfigMapVolumeSource]("name"),
	requires[corev1.ConfigMapProjection]("name"),
	requires[corev1.SecretProjection]("name"),
	requires[corev1.SecretVolumeSource]("secretName"),
	requires[corev1.KeyToPath]("key", "path"),
	requires[corev1.DownwardAPIVolumeFile]("path"),
	requires[corev1.ServiceAccountTokenProjection]("path"),
	requires[corev1.HostPathVolumeSource]("path"),
	requires[corev1.NFSVolumeSource]("server", "path"),
	requires[corev1.CSIVolumeSource]("driver"),
	requires[corev1.EphemeralVolumeSource]("volumeClaimTemplate"),
	requires[corev1.PersistentVolumeClaimVolumeSource]("claimName"),
	requires[corev1.HostAlias]("ip"),
	requires[corev1.Sysctl]("name"),
	requires[corev1.PodDNSConfigOption]("name"),
	requires[corev1.PodReadinessGate]("conditionType"),
	requires[corev1.NodeSelector]("nodeSelectorTerms"),
	requires[corev1.NodeSelectorRequirement]("key", "operator"),
	requires[corev1.PreferredSchedulingTerm]("weight"),
	requires[corev1.WeightedPodAffinityTerm]("weight"),
	requires[corev1.PodAffinityTerm]("topologyKey"),
	requires[corev1.TopologySpreadConstraint]("maxSkew", "topologyKey", "whenUnsatisfiable"),
}

func checkProfile(p place, profileType string, localhostProfile *string) {
	p.at("type").require(profileType != "")
	p.at("localhostProfile").require(profileType != "Localhost" || localhostProfile != nil)
	p.at("localhostProfile").invalidIf(profileType != "Localhost" && localhostProfile != nil, localhostProfile, "can only be set when `type` is Localhost")
}

func checkPort(p place, port intstr.IntOrString) {
	if port.Type == intstr.Int {
		p.valid(port.IntVal, validation.IsValidPortNum(port.IntValue()))
	} else {
		p.valid(port.StrVal, validation.IsValidPortName(port.StrVal))
	}
}

func checkPodSpec(p place, s *corev1.PodSpec) {
	p.at("containers").require(len(s.Containers) > 0)
	p.at("dnsConfig").require(s.DNSPolicy != corev1.DNSNone || s.DNSConfig != nil && len(s.DNSConfig.Nameservers) > 0)
	checkLabels(p.at("nodeSelector"), s.NodeSelector)
	unique(p.at("volumes"), s.Volumes, "name", func(v corev1.Volume) string { return v.Name })
	volumes, names := claimTemplateNames(p), map[string]bool{}
	for _, volume := range s.Volumes {
		volumes[volume.Name] = true
	}
	for list, containers := range containersOf(s) {
		for i, c := range containers {
			at := p.at(list).item(i)
			if names[c.Name] {
				p.report(field.Duplicate(at.at("name").path, c.Name))
			}
			names[c.Name] = true
			for j, mount := range c.VolumeMounts {
				if !volumes[mount.Name] {
					p.report(field.NotFound(at.at("volumeMounts").item(j).at("name").path, mount.Name))
				}
			}
			for j, port := range c.Ports {
				mismatch := s.HostNetwork && port.HostPort != 0 && port.HostPort != port.ContainerPort
				at.at("ports").item(j).at("hostPort").invalidIf(mismatch, port.HostPort, "must match `containerPort` when `hostNetwork` is true")
			}
			if list == "initContainers" && c.RestartPolicy == nil {
				hooked := c.Lifecycle != nil || c.LivenessProbe != nil || c.ReadinessProbe != nil || c.StartupProbe != nil
				at.forbidIf(hooked, "probes and lifecycle may not be set for init containers without restartPolicy=Always")
			}
		}
	}
}

func checkContainer(p place, c *corev1.Container) {
	p.at("name").named(c.Name, validation.IsDNS1123Label)
	p.at("image").require(c.Image != "")
	unique(p.at("ports"), c.Ports, "name", func(port corev1.ContainerPort) string { return port.Name })
	unique(p.at("volumeMounts"), c.VolumeMounts, "mountPath", func(mount corev1.VolumeMount) string { return mount.MountPath })
	for i, probe := range []*corev1.Probe{c.LivenessProbe, c.StartupProbe} {
		if probe != nil {
			p.at([]string{"livenessProbe", "startupProbe"}[i]).at("successThreshold").invalidIf(probe.SuccessThreshold != 1, probe.SuccessThreshold, "must be 1")
		}
	}
	for _, list := range []corev1.ResourceList{c.Resources.Limits, c.Resources.Requests} {
		for _, name := range slices.Sorted(maps.Keys(list)) {
			standard := slices.Contains([]corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourceEphemeralStorage}, name)
			qualified := strings.Contains(string(name), "/") || strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix)
			p.at("resources").key(string(name)).invalidIf(!standard && !qualified, name, "must be a standard resource for containers")
		}
	}
}

func checkPodUpdate(p place, pod, old *corev1.Pod) {
	if old == nil {
		p.at("spec.ephemeralContainers").forbidIf(len(pod.Spec.EphemeralContainers) > 0, "cannot be set on create; use the ephemeralcontainers updates instead")
		return
	}
	s, before := pod.Spec.DeepCopy(), &old.Spec
	for i := range min(len(s.Containers), len(before.Containers)) {
		s.Containers[i].Image = before.Containers[i].Image
	}
	for i := range min(len(s.InitContainers), len(before.InitContainers)) {
		s.InitContainers[i].Image = before.InitContainers[i].Image
	}
	if deadline := before.ActiveDeadlineSeconds; deadline == nil || s.ActiveDeadlineSeconds != nil && *s.ActiveDeadlineSeconds <= *deadline {
		s.ActiveDeadlineSeconds = deadline
	}
	dropped := func(earlier corev1.Toleration) bool {
		return !slices.ContainsFunc(s.Tolerations, func(t corev1.Toleration) bool { return t.MatchToleration(&earlier) })
	}
	if !slices.ContainsFunc(before.Tolerations, dropped) {
		s.Tolerations = before.Tolerations
	}
	added := func(gate corev1.PodSchedulingGate) bool { return !slices.Contains(before.SchedulingGates, gate) }
	if len(before.SchedulingGates) > 0 && !slices.ContainsFunc(s.SchedulingGates, added) {
		s.SchedulingGates, s.NodeSelector, s.Affinity = before.SchedulingGates, before.NodeSelector, before.Affinity
	}
	p.at("spec").forbidIf(!equality.Semantic.DeepEqual(s, before), "pod updates may not change fields other than "+
		"`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations)")
}
