package admission

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	apiadmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/admission/plugin/resourcequota"
	quota "k8s.io/apiserver/pkg/quota/v1"
	quotageneric "k8s.io/apiserver/pkg/quota/v1/generic"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"
)

// chargeQuotas is upstream's quotaEvaluator without its queue and workers.
func chargeQuotas(ctx context.Context, c *Chain, a apiadmission.Attributes, _ apiadmission.ObjectInterfaces) error {
	resource := a.GetResource().GroupResource()
	config, err := quotainstall.NewQuotaConfigurationForAdmission(c.Cluster.Informers(), nil)
	if err != nil {
		return err
	}
	if _, ignored := config.IgnoredResources()[resource]; ignored || a.GetOperation() == apiadmission.Delete {
		return nil
	}
	evaluator := quotageneric.NewRegistry(config.Evaluators()).Get(resource)
	if evaluator == nil {
		evaluator = quotageneric.NewObjectCountEvaluator(resource, nil, "")
	}
	for {
		if err := charge(ctx, c.Cluster, a, evaluator); !apierrors.IsConflict(err) {
			return err
		}
	}
}

func charge(ctx context.Context, cluster Cluster, a apiadmission.Attributes, evaluator quota.Evaluator) error {
	stored, err := cluster.Informers().Core().V1().ResourceQuotas().Lister().ResourceQuotas(a.GetNamespace()).List(labels.Everything())
	if err != nil {
		return err
	}
	quotas := make([]corev1.ResourceQuota, len(stored))
	for i := range stored {
		quotas[i] = *stored[i].DeepCopy()
	}
	charged, err := resourcequota.CheckRequest(quotas, a, evaluator, nil)
	for i := 0; err == nil && !a.IsDryRun() && i < len(charged); i++ {
		if !quota.Equals(stored[i].Status.Used, charged[i].Status.Used) {
			err = cluster.UpdateStatus(ctx, &charged[i])
		}
	}
	return err
}
