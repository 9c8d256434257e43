package deploy

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// normalizeAsFlux takes a manifest through its Go type, as Flux does before it applies. That drops zero values and
// unknown fields, and adds each struct that is no pointer. It follows NormalizeUnstructured of fluxcd/pkg/ssa.
func normalizeAsFlux(config api.Object) api.Object {
	ref := api.RefTo(config)
	if ref.APIVersion == "rbac.authorization.k8s.io/v1" && (ref.Kind == "Role" || ref.Kind == "ClusterRole") {
		return config // Flux keeps their rules absent, for the aggregation controller to fill in.
	}
	if normalized, err := throughGoType(config); err == nil {
		config = normalized
	}
	if !ref.IsCRD() {
		config = jsonvalue.With(config, nil, "status")
	} else if !hasCertificate(jsonvalue.TextAt(config, caBundle...)) {
		config = jsonvalue.With(config, nil, caBundle...)
	}
	metadata := api.Object{}
	maps.Copy(metadata, jsonvalue.MapAt(config, "metadata"))
	metadata["creationTimestamp"] = nil
	return jsonvalue.With(config, metadata, "metadata")
}

func throughGoType(config api.Object) (api.Object, error) {
	object, err := clientscheme.Scheme.New(api.RefTo(config).GVK())
	if err != nil {
		return nil, err
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(config, object); err != nil {
		return nil, err
	}
	switch o := object.(type) {
	case *corev1.Service:
		for i := range o.Spec.Ports {
			o.Spec.Ports[i].Protocol = cmp.Or(o.Spec.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	case *corev1.Secret:
		moveStringData(o)
	}
	for _, container := range containersOf(object) {
		for i := range container.Ports {
			container.Ports[i].Protocol = cmp.Or(container.Ports[i].Protocol, corev1.ProtocolTCP)
		}
	}
	return runtime.DefaultUnstructuredConverter.ToUnstructured(object)
}

func moveStringData(s *corev1.Secret) {
	for key, text := range s.StringData {
		if s.Data == nil {
			s.Data = map[string][]byte{}
		}
		s.Data[key] = []byte(text)
	}
	s.StringData = nil
}

func containersOf(object runtime.Object) []corev1.Container {
	switch o := object.(type) {
	case *corev1.Pod:
		return o.Spec.Containers
	case *appsv1.DaemonSet:
		return o.Spec.Template.Spec.Containers
	case *appsv1.Deployment:
		return o.Spec.Template.Spec.Containers
	case *appsv1.ReplicaSet:
		return o.Spec.Template.Spec.Containers
	case *appsv1.StatefulSet:
		return o.Spec.Template.Spec.Containers
	case *batchv1.Job:
		return o.Spec.Template.Spec.Containers
	case *batchv1.CronJob:
		return o.Spec.JobTemplate.Spec.Template.Spec.Containers
	}
	return nil
}

// caBundle is where a CRD may have a placeholder, which a server would refuse and Flux leaves out.
var caBundle = []string{"spec", "conversion", "webhook", "clientConfig", "caBundle"}

func hasCertificate(encoded string) bool {
	bundle, _ := base64.StdEncoding.DecodeString(encoded) // What is no base64 has none.
	return x509.NewCertPool().AppendCertsFromPEM(bundle)
}
