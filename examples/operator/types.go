package main

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/ssa-sim/ssa-sim/applyconfig"
)

// A MultiDeploymentManager holds the specs of Deployments, each with a name.
type MultiDeploymentManager struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		// An appsv1.DeploymentSpec would lose the markers.
		DeploymentTemplates []applyconfig.Template `json:"deploymentTemplates,omitempty"`
	} `json:"spec"`
}

// MultiDeploymentManagerList is what a watch starts from.
type MultiDeploymentManagerList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []MultiDeploymentManager `json:"items"`
}

// DeepCopyObject does what controller-gen would generate.
func (m *MultiDeploymentManager) DeepCopyObject() runtime.Object {
	own := &MultiDeploymentManager{TypeMeta: m.TypeMeta, ObjectMeta: *m.DeepCopy()}
	for _, template := range m.Spec.DeploymentTemplates {
		own.Spec.DeploymentTemplates = append(own.Spec.DeploymentTemplates, *template.DeepCopy())
	}
	return own
}

// DeepCopyObject does what controller-gen would generate.
func (l *MultiDeploymentManagerList) DeepCopyObject() runtime.Object {
	own := &MultiDeploymentManagerList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for _, item := range l.Items {
		own.Items = append(own.Items, *item.DeepCopyObject().(*MultiDeploymentManager))
	}
	return own
}

func init() {
	version := schema.GroupVersion{Group: "example.com", Version: "v1"}
	scheme.Scheme.AddKnownTypes(version, &MultiDeploymentManager{}, &MultiDeploymentManagerList{})
	metav1.AddToGroupVersion(scheme.Scheme, version)
}
