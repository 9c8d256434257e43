package stock

import (
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

var podDefaults = []hook{
	fill(defaultPod),
	fill(func(s *corev1.PodSpec) {
		orValue(&s.DNSPolicy, corev1.DNSClusterFirst)
		orValue(&s.RestartPolicy, corev1.RestartPolicyAlways)
		orValue(&s.SchedulerName, corev1.DefaultSchedulerName)
		orPointer(&s.SecurityContext, corev1.PodSecurityContext{})
		orPointer(&s.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
		orValue(&s.ServiceAccountName, s.DeprecatedServiceAccount)
		s.DeprecatedServiceAccount = s.ServiceAccountName
	}),
	fill(defaultContainer),
	fill(func(c *corev1.EphemeralContainerCommon) { defaultContainer((*corev1.Container)(c)) }),
	fill(func(p *corev1.ContainerPort) { orValue(&p.Protocol, corev1.ProtocolTCP) }),
	fill(func(p *corev1.Probe) {
		orValue(&p.TimeoutSeconds, 1)
		orValue(&p.PeriodSeconds, 10)
		orValue(&p.SuccessThreshold, 1)
		orValue(&p.FailureThreshold, 3)
	}),
	fill(func(a *corev1.HTTPGetAction) {
		orValue(&a.Path, "/")
		orValue(&a.Scheme, corev1.URISchemeHTTP)
	}),
	fill(func(a *corev1.GRPCAction) { orPointer(&a.Service, "") }),
	fill(func(s *corev1.ObjectFieldSelector) { orValue(&s.APIVersion, "v1") }),
	fill(func(s *corev1.FileKeySelector) { orPointer(&s.Optional, false) }),
	fill(func(list *corev1.ResourceList) {
		for name, quantity := range *list {
			quantity.RoundUp(resource.Milli)
			(*list)[name] = quantity
		}
	}),

	fill(func(v *corev1.Volume) {
		if reflect.ValueOf(v.VolumeSource).IsZero() {
			v.EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
	}),
	fill(func(v *corev1.SecretVolumeSource) { orPointer(&v.DefaultMode, 0o644) }),
	fill(func(v *corev1.ConfigMapVolumeSource) { orPointer(&v.DefaultMode, 0o644) }),
	fill(func(v *corev1.DownwardAPIVolumeSource) { orPointer(&v.DefaultMode, 0o644) }),
	fill(func(v *corev1.ProjectedVolumeSource) { orPointer(&v.DefaultMode, 0o644) }),
	fill(func(v *corev1.ServiceAccountTokenProjection) { orPointer(&v.ExpirationSeconds, 3600) }),
	fill(func(v *corev1.HostPathVolumeSource) { orPointer(&v.Type, corev1.HostPathUnset) }),
	fill(func(v *corev1.ISCSIVolumeSource) { orValue(&v.ISCSIInterface, "default") }),
	fill(func(v *corev1.ISCSIPersistentVolumeSource) { orValue(&v.ISCSIInterface, "default") }),
	fill(func(v *corev1.RBDVolumeSource) { defaultRBD(&v.RBDPool, &v.RadosUser, &v.Keyring) }),
	fill(func(v *corev1.RBDPersistentVolumeSource) { defaultRBD(&v.RBDPool, &v.RadosUser, &v.Keyring) }),
	fill(func(v *corev1.ScaleIOVolumeSource) { defaultScaleIO(&v.StorageMode, &v.FSType) }),
	fill(func(v *corev1.ScaleIOPersistentVolumeSource) { defaultScaleIO(&v.StorageMode, &v.FSType) }),
	fill(func(v *corev1.AzureDiskVolumeSource) {
		orPointer(&v.CachingMode, corev1.AzureDataDiskCachingReadWrite)
		orPointer(&v.Kind, corev1.AzureSharedBlobDisk)
		orPointer(&v.FSType, "ext4")
		orPointer(&v.ReadOnly, false)
	}),
}

func defaultRBD(pool, user, keyring *string) {
	orValue(pool, "rbd")
	orValue(user, "admin")
	orValue(keyring, "/etc/ceph/keyring")
}

func defaultScaleIO(mode, fileSystem *string) {
	orValue(mode, "ThinProvisioned")
	orValue(fileSystem, "xfs")
}

// containersOf returns a pod's init containers and containers, by the name of their list.
func containersOf(s *corev1.PodSpec) func(func(string, []corev1.Container) bool) {
	return func(yield func(string, []corev1.Container) bool) {
		_ = yield("initContainers", s.InitContainers) && yield("containers", s.Containers)
	}
}

// defaultPod fills what a Pod gets and a template does not.
func defaultPod(pod *corev1.Pod) {
	s := &pod.Spec
	orPointer(&s.EnableServiceLinks, true)
	if grace := s.TerminationGracePeriodSeconds; grace != nil && *grace < 0 {
		*grace = 1
	}
	for _, containers := range containersOf(s) {
		for i := range containers {
			c := &containers[i]
			addMissing(&c.Resources.Requests, c.Resources.Limits)
			for j := 0; s.HostNetwork && j < len(c.Ports); j++ {
				orValue(&c.Ports[j].HostPort, c.Ports[j].ContainerPort)
			}
		}
	}
	if s.Resources != nil && len(s.Resources.Limits) > 0 {
		addMissing(&s.Resources.Requests, podLevelRequests(s))
		addMissing(&s.Resources.Requests, s.Resources.Limits)
	}
	address := corev1.PodIP{IP: pod.Status.PodIP}
	mirror(&address, &pod.Status.PodIPs)
	pod.Status.PodIP = address.IP
}

// podLevelRequests returns the most CPU and memory that a pod's containers ask for at once.
func podLevelRequests(s *corev1.PodSpec) corev1.ResourceList {
	peaks := corev1.ResourceList{}
	for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
		var running resource.Quantity
		for i, c := range slices.Concat(s.InitContainers, s.Containers) {
			request, ok := c.Resources.Requests[name]
			if !ok {
				continue
			}
			total := running.DeepCopy()
			if total.Add(request); i >= len(s.InitContainers) || c.RestartPolicy != nil {
				running = total
			}
			if total.Cmp(peaks[name]) >= 0 {
				peaks[name] = total
			}
		}
	}
	return peaks
}

func defaultContainer(c *corev1.Container) {
	if c.ImagePullPolicy == "" {
		c.ImagePullPolicy = pullPolicy(c.Image)
	}
	orValue(&c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	orValue(&c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
}

// imageReference captures the tag and the digest of a well-formed image name.
var imageReference = regexp.MustCompile(`^(?:[\w.\-\[\]:]+/)?[a-z0-9]+(?:(?:[._/]|__|-+)[a-z0-9]+)*(?::(\w[\w.\-]*))?(?:@(\w+:[0-9a-f]{64,}))?$`)

// pullPolicy is Always for the tag latest, which a name with no tag or digest implies.
func pullPolicy(image string) corev1.PullPolicy {
	if parts := imageReference.FindStringSubmatch(image); parts != nil && (parts[1] == "latest" || strings.Join(parts[1:], "") == "") {
		return corev1.PullAlways
	}
	return corev1.PullIfNotPresent
}
