package server_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
)

func TestAServiceAccountMayDoWhatItsRoleAllows(t *testing.T) {
	config := start(t)
	admin := testcluster.NewClient(t, config)
	const rbac = "rbac.authorization.k8s.io/v1"
	admin.Create("test", fixture.Named("v1", "ServiceAccount", "robot", ""))
	admin.Create("test", fixture.Named(rbac, "Role", "patcher",
		`rules: [{apiGroups: [""], resources: [configmaps], verbs: [patch]}]`))
	admin.Create("test", fixture.Named(rbac, "RoleBinding", "patcher",
		"roleRef: {kind: Role, name: patcher}, subjects: [{kind: ServiceAccount, name: robot}]"))
	admin.Create("test", fixture.ConfigMap("existing", "{}").Object)
	accounts := kubernetes.NewForConfigOrDie(config).CoreV1().ServiceAccounts(admin.Namespace)
	issued, err := accounts.CreateToken(t.Context(), "robot", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	require.NoError(t, err)

	config.BearerToken = issued.Status.Token
	reviews := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews()
	whoami, err := reviews.Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	require.NoError(t, err)
	assert.Equal(t, "system:serviceaccount:"+admin.Namespace+":robot", whoami.Status.UserInfo.Username)

	robot := admin.On(t, config)
	robot.Apply("robot", fixture.ConfigMap("existing", "{key: value}").Object)
	apply := api.Patch{Type: types.ApplyYAMLPatchType, Manager: "robot"}
	_, err = robot.Send(fixture.ConfigMap("new", "{}").Object, apply)
	assert.ErrorContains(t, err, `cannot create resource "configmaps"`)
}
