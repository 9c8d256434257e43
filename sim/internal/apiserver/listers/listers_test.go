package listers

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/pkg/api/legacyscheme"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

func informersOver(objects ...api.Object) *Informers {
	store := storage.New()
	for _, object := range objects {
		ref := api.RefTo(object)
		resource, _ := meta.UnsafeGuessKindToResource(ref.GVK())
		key := storage.Key{Resource: resource.GroupResource(), Namespace: ref.Namespace, Name: ref.Name}
		store.Restore([]*storage.Record{{Key: key, Content: object}})
	}
	f := New(nil)
	f.Show(store)
	return f
}

func TestMain(m *testing.M) {
	utilruntime.Must(clientscheme.AddToScheme(legacyscheme.Scheme))
	os.Exit(m.Run())
}

func TestListersShowTheStoreAndWhatEveryClusterHas(t *testing.T) {
	f := informersOver(api.InNamespace(fixture.Pod("p", ""), "a"), api.InNamespace(fixture.Pod("q", ""), "b"))
	pods, err := f.Core().V1().Pods().Lister().Pods("a").List(labels.Everything())
	require.NoError(t, err)
	require.Len(t, pods, 1)
	assert.Equal(t, "p", pods[0].Name)
	_, err = f.Scheduling().V1().PriorityClasses().Lister().Get("system-node-critical")
	assert.NoError(t, err)

	client := f.Client()
	assumed, err := client.CoreV1().Namespaces().Get(t.Context(), "any", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, corev1.NamespaceActive, assumed.Status.Phase)
	_, err = client.CoreV1().ServiceAccounts("a").Get(t.Context(), "absent", metav1.GetOptions{})
	assert.EqualError(t, err, `serviceaccount "absent" not found`)
	assert.False(t, apierrors.IsNotFound(err), "the plugin would sleep, and ask again")
	_, err = client.NodeV1().RuntimeClasses().Get(t.Context(), "absent", metav1.GetOptions{})
	assert.True(t, apierrors.IsNotFound(err))
	_, err = client.AppsV1().Deployments("a").Get(t.Context(), "web", metav1.GetOptions{})
	assert.ErrorIs(t, err, ErrUnsupported)
}

func TestAnInformerIsInSyncAndOnlyReads(t *testing.T) {
	pod := api.InNamespace(fixture.Pod("p", "nodeName: one"), "a")
	informer := informersOver(pod).Core().V1().Pods().Informer()
	assert.True(t, informer.HasSynced())
	<-informer.HasSyncedChecker().Done()
	assert.Equal(t, "2", informer.GetStore().LastStoreSyncResourceVersion())

	added := 0
	handler := cache.ResourceEventHandlerFuncs{AddFunc: func(any) { added++ }}
	_, err := informer.AddEventHandlerWithResyncPeriod(handler, 0)
	require.NoError(t, err)
	_, err = informer.AddEventHandlerWithOptions(handler, cache.HandlerOptions{})
	require.NoError(t, err)
	assert.Equal(t, 2, added)

	indexer := informer.GetIndexer()
	require.NoError(t, informer.AddIndexers(cache.Indexers{"node": func(item any) ([]string, error) {
		return []string{item.(*corev1.Pod).Spec.NodeName}, nil
	}}))
	found, err := indexer.ByIndex("node", "one")
	require.NoError(t, err)
	_, exists, _ := indexer.Get(found[0])
	assert.True(t, exists)
	_, err = indexer.ByIndex("absent", "")
	assert.Error(t, err)
	for _, err := range []error{
		indexer.Add(nil), indexer.Update(nil), indexer.Delete(nil), indexer.Replace(nil, ""), indexer.Resync(),
	} {
		assert.ErrorIs(t, err, ErrUnsupported)
	}
}

func TestAuthorizationFollowsRBAC(t *testing.T) {
	const version = "rbac.authorization.k8s.io/v1"
	f := informersOver(
		fixture.Named(version, "ClusterRole", "r", `rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]`),
		fixture.Named(version, "ClusterRoleBinding", "r",
			"roleRef: {kind: ClusterRole, name: r}, subjects: [{kind: User, name: reader}]"))
	may := func(who user.DefaultInfo, verb string) bool {
		asked := authorizer.AttributesRecord{User: &who, Verb: verb, Resource: "pods", ResourceRequest: true}
		decision, _, _ := f.Authorize(t.Context(), asked)
		return decision == authorizer.DecisionAllow
	}
	assert.True(t, may(user.DefaultInfo{Name: "reader"}, "get"))
	assert.False(t, may(user.DefaultInfo{Name: "reader"}, "delete"))
	assert.True(t, may(user.DefaultInfo{Groups: []string{user.SystemPrivilegedGroup}}, "delete"))
}
