package admission

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	psaapi "k8s.io/pod-security-admission/api"
	psapolicy "k8s.io/pod-security-admission/policy"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A server takes its default level of Pod Security from a file, which no client can read.

var podSecurityChecks = sync.OnceValue(func() psapolicy.Evaluator {
	evaluator, err := psapolicy.NewEvaluator(psapolicy.DefaultChecks(), nil)
	utilruntime.Must(err)
	return evaluator
})

func hasUnknownLevel(c *Chain, a apiadmission.Attributes) bool {
	isNewPod := pods(c, a) && a.GetOperation() == apiadmission.Create && a.GetSubresource() == ""
	if !isNewPod || !c.Cluster.ReadsThrough() || c.Judgement != nil {
		return false
	}
	namespace := c.Cluster.Store().Get(namespaceOf(a))
	return namespace == nil || jsonvalue.At(namespace.Content, "metadata", "labels", psaapi.EnforceLevelLabel) == nil
}

// noteDefaultLevel names the mildest level that would refuse a Pod, if any would.
func noteDefaultLevel(_ context.Context, c *Chain, a apiadmission.Attributes, _ apiadmission.ObjectInterfaces) error {
	pod := &corev1.Pod{}
	if err := legacyscheme.Scheme.Convert(a.GetObject(), pod, nil); err != nil {
		return err
	}
	for _, level := range []psaapi.Level{psaapi.LevelBaseline, psaapi.LevelRestricted} {
		latest := psaapi.LevelVersion{Level: level, Version: psaapi.LatestVersion()}
		results := podSecurityChecks().EvaluatePod(latest, &pod.ObjectMeta, &pod.Spec)
		if !psapolicy.AggregateCheckResults(results).Allowed {
			c.note(api.PodSecurityUnknown, fmt.Sprintf("%s in %s", level, a.GetNamespace()),
				"The namespace has no Pod Security level, and a default of %s would refuse the Pod.")
			break
		}
	}
	return nil
}
