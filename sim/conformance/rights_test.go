package conformance

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/plan"
	"github.com/ssa-sim/ssa-sim/sim/testing/testcluster"
	"github.com/ssa-sim/ssa-sim/sim/testing/testplan"
)

const rbacVersion = "rbac.authorization.k8s.io/v1"

// A grant is the rules of one user, and a request of theirs.
type grant struct {
	deployer plan.Deployer
	objects  []object
	verb     string
	target   object
}

func randomRule(random *rand.Rand, resource, verb string) string {
	groups := map[string]string{"configmaps": `""`, "deployments": "apps"}
	group := cmp.Or(groups[resource], "rbac.authorization.k8s.io")
	return fmt.Sprintf("{apiGroups: [%s], resources: [%s], verbs: [%s], resourceNames: [%s]}",
		oneOf(random, group, group, group, `"*"`, "batch"),
		oneOf(random, resource, resource, resource, `"*"`, resource+"/status"),
		oneOf(random, verb, verb, verb+", create", `"*"`, "get, list", "escalate, bind"),
		oneOf(random, "", "", "", "", "old", "other"))
}

func randomGrant(random *rand.Rand, namespace, name string) (g grant) {
	g.deployer = plan.Deployer{User: name, Groups: []string{"of-" + name}}
	subject := oneOf(random, "kind: User, name: "+name, "kind: Group, name: of-"+name, "")
	if subject == "" {
		g.deployer = plan.Deployer{User: "system:serviceaccount:" + namespace + ":" + name}
		subject = "kind: ServiceAccount, name: " + name + ", namespace: " + namespace
	}
	g.verb = oneOf(random, "create", "update", "patch", "patch", "delete")
	resource, targetName := oneOf(random, "configmaps", "deployments", "roles", "rolebindings"), "old"
	if g.verb == "create" || g.verb == "patch" && random.IntN(2) == 0 {
		targetName = "new"
	}
	g.target = jsonvalue.With(guardedObjects()[resource], targetName, "metadata", "name")

	rules := []string{randomRule(random, resource, g.verb), randomRule(random, resource, g.verb)}
	if random.IntN(2) == 0 {
		rules = append(rules, randomRule(random, "configmaps", "delete"))
	}
	role := oneOf(random, "Role", "ClusterRole")
	binding := oneOf(random, "RoleBinding", role+"Binding")
	g.objects = []object{
		fixture.Named(rbacVersion, role, name, "rules: ["+strings.Join(rules, ", ")+"]"),
		fixture.Named(rbacVersion, binding, name,
			"roleRef: {kind: "+role+", name: "+name+"}, subjects: [{"+subject+"}]"),
	}
	return g
}

// guardedObjects are what the requests are about. The Role and the binding grant the deletion of ConfigMaps.
func guardedObjects() map[string]object {
	return map[string]object{
		"configmaps":  fixture.Settings(""),
		"deployments": fixture.Deployment("", "", "replicas: 0"),
		"roles": fixture.Named(rbacVersion, "Role", "",
			`rules: [{apiGroups: [""], resources: [configmaps], verbs: [delete]}]`),
		"rolebindings": fixture.Named(rbacVersion, "RoleBinding", "",
			"roleRef: {kind: Role, name: old}, subjects: [{kind: User, name: somebody}]"),
	}
}

// try makes a dry run of the request, and asks whether it may.
func (g grant) try(t *testing.T, config *rest.Config, namespace string) (refusal string, canI bool) {
	target := api.Wrap(fixture.Merged(g.target, "metadata: {labels: {changed: now}}"))
	resource, _ := meta.UnsafeGuessKindToResource(target.GroupVersionKind())
	client := dynamic.NewForConfigOrDie(config).Resource(resource).Namespace(namespace)
	dryRun := []string{metav1.DryRunAll}
	var err error
	switch g.verb {
	case "create":
		_, err = client.Create(t.Context(), target, metav1.CreateOptions{DryRun: dryRun})
	case "update":
		_, err = client.Update(t.Context(), target, metav1.UpdateOptions{DryRun: dryRun})
	case "patch":
		options := metav1.ApplyOptions{DryRun: dryRun, FieldManager: "test"}
		_, err = client.Apply(t.Context(), target.GetName(), target, options)
	default:
		err = client.Delete(t.Context(), target.GetName(), metav1.DeleteOptions{DryRun: dryRun})
	}
	if err != nil {
		require.True(t, apierrors.IsForbidden(err), err)
		refusal = err.Error()
	}
	question := &authorizationv1.SelfSubjectAccessReview{}
	question.Spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
		Verb: g.verb, Group: resource.Group, Resource: resource.Resource, Namespace: namespace, Name: target.GetName(),
	}
	reviews := kubernetes.NewForConfigOrDie(config).AuthorizationV1().SelfSubjectAccessReviews()
	answer, err := reviews.Create(t.Context(), question, metav1.CreateOptions{})
	require.NoError(t, err)
	return refusal, answer.Status.Allowed
}

func TestTheDeployersRightsAreThoseOfARealServer(t *testing.T) {
	w := testplan.New(t, testcluster.Config(t))
	namespace := w.Stock.Namespace
	for _, resource := range []string{"configmaps", "deployments", "roles", "rolebindings"} {
		w.Stock.Apply("test", jsonvalue.With(guardedObjects()[resource], "old", "metadata", "name"))
	}
	grants := make([]grant, 500)
	var objects []object
	for seed := range grants {
		grants[seed] = randomGrant(rand.New(rand.NewPCG(uint64(seed), 0)), namespace, fmt.Sprint(namespace, "-", seed))
		objects = append(objects, grants[seed].objects...)
	}
	w.Stock.Install(objects...)

	live := w.Read()
	var allowed, escalations int
	for _, g := range grants {
		simulation, err := plan.Simulate(live, plan.SimulationOptions{Deployer: g.deployer})
		require.NoError(t, err)
		asDeployer := rest.CopyConfig(w.Config)
		asDeployer.Impersonate = rest.ImpersonationConfig{UserName: g.deployer.User, Groups: g.deployer.Groups}
		wantRefusal, wantCanI := g.try(t, asDeployer, namespace)
		refusal, canI := g.try(t, simulation.Config(), namespace)
		// An apply that may neither create nor escalate is told of the first by a plan, and of the second by a server.
		hasTwoCauses := g.verb == "patch" && strings.Contains(refusal, "cannot create") && isEscalation(wantRefusal)
		if !hasTwoCauses {
			assert.Equal(t, wantRefusal, refusal, "%+v", g)
		}
		assert.Equal(t, wantCanI, canI, "%+v", g)
		if refusal == "" {
			allowed++
		} else if isEscalation(refusal) {
			escalations++
		}
	}
	t.Logf("%d are allowed, and %d are escalations", allowed, escalations)
	assert.InDelta(t, len(grants)/2, allowed, float64(len(grants))/4)
	assert.Greater(t, escalations, len(grants)/20)
}

func isEscalation(refusal string) bool { return strings.Contains(refusal, "attempting to grant") }
