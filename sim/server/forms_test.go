package server_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
)

func TestAnswersComeInTheFormThatIsAskedFor(t *testing.T) {
	const as = "application/json;g=meta.k8s.io;v=v1;as="
	client := kubernetes.NewForConfigOrDie(start(t)).CoreV1()
	settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Data: map[string]string{"key": "plum"}}
	_, err := client.ConfigMaps("default").Create(t.Context(), settings, metav1.CreateOptions{})
	require.NoError(t, err)

	for _, c := range []struct {
		accept, path, want string
		hasData            bool
	}{
		{as + "Table", "configmaps", `"cells":["a",1,`, false},
		{as + "Table", "configmaps/a?includeObject=Object", `"kind":"Table"`, true},
		{as + "PartialObjectMetadata", "configmaps/a", `"kind":"PartialObjectMetadata"`, false},
		{as + "PartialObjectMetadataList", "configmaps", `"kind":"PartialObjectMetadataList"`, false},
		{runtime.ContentTypeYAML, "configmaps/a", "key: plum\n", true},
		{runtime.ContentTypeProtobuf, "configmaps", "k8s\x00", true},
		{runtime.ContentTypeProtobuf, "configmaps?watch=true&timeoutSeconds=1", "\x05ADDED", true},
	} {
		request := client.RESTClient().Get().RequestURI("/api/v1/namespaces/default/" + c.path)
		body, err := request.SetHeader("Accept", c.accept).DoRaw(t.Context())
		require.NoError(t, err, c.path)
		assert.Contains(t, string(body), c.want)
		assert.Equal(t, c.hasData, bytes.Contains(body, []byte("plum")), "%s as %s", c.path, c.accept)
	}
}

func TestEntriesThatAreNoJSONAreIgnored(t *testing.T) {
	entry := metav1.ManagedFieldsEntry{Manager: "broken", FieldsV1: &metav1.FieldsV1{}}
	entry.FieldsV1.SetRawBytes([]byte("{} {}"))
	settings := &corev1.ConfigMap{}
	settings.Name = "a"
	settings.ManagedFields = []metav1.ManagedFieldsEntry{entry}
	client := kubernetes.NewForConfigOrDie(start(t)).CoreV1().ConfigMaps("default")
	created, err := client.Create(t.Context(), settings, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Empty(t, created.ManagedFields)
}
