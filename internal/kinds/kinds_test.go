package kinds

import (
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

var path = fieldpath.MakePathOrDie

func TestWhatControllersAndTheServerSet(t *testing.T) {
	claim := schema.GroupKind{Kind: "PersistentVolumeClaim"}
	service := schema.GroupKind{Kind: "Service"}
	assert.True(t, Controlled(claim, path("spec", "volumeName")) && Controlled(service, path("metadata", "finalizers")))
	assert.False(t, Controlled(service, path("spec", "volumeName")))
	assert.True(t, Assigned(service, path("spec", "clusterIP")) &&
		Generated(service, path("spec", "healthCheckNodePort")))
	assert.False(t, Generated(claim, path("spec", "clusterIP")))
	assert.True(t, Aliased(schema.GroupKind{Kind: "Secret"}, path("data", "key")))
	assert.True(t, NotForManifests().Has(path("metadata", "annotations", "deployment.kubernetes.io/revision")))
}

func TestOnlyAZeroThatIsNoPointerMayBeDropped(t *testing.T) {
	deployment := appsv1.SchemeGroupVersion.WithKind("Deployment")
	assert.True(t, MayBeDropped(deployment, path("spec", "paused")))
	assert.True(t, MayBeDropped(deployment, path("spec", "template", "spec", "containers", 0, "tty")))
	assert.True(t, MayBeDropped(corev1.SchemeGroupVersion.WithKind("Secret"), path("stringData", "key")))
	assert.False(t, MayBeDropped(deployment, path("spec", "replicas")))
	assert.False(t, MayBeDropped(deployment, path("spec", "unknown", "field")))
}

func TestAServiceReservesItsAddressesAndNodePorts(t *testing.T) {
	service := fixture.Service("web",
		"clusterIP: 10.0.0.1, clusterIPs: [10.0.0.1, None], ports: [{nodePort: 1}, {port: 2}]")
	assert.Equal(t, []string{"1", "10.0.0.1"}, sets.List(Reservations(service)))
	assert.Nil(t, Reservations(fixture.Settings("")))
}
