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
	corev1listers "k8s.io/client-go/listers/core/v1"
	quotainstall "k8s.io/kubernetes/pkg/quota/v1/install"
)

// A charge is what a request has added to the usage of one quota.
type charge struct {
	namespace, name string
	amount          corev1.ResourceList
}

// chargeQuotas is upstream's quotaEvaluator without its queue and workers.
func chargeQuotas(ctx context.Context, c *Chain, a apiadmission.Attributes, _ apiadmission.ObjectInterfaces) error {
	resource := a.GetResource().GroupResource()
	config, err := quotainstall.NewQuotaConfigurationForAdmission(c.Cluster.Informers(), nil)
	if err != nil {
		return err
	}
	_, ignored := config.IgnoredResources()[resource]
	if ignored || a.GetOperation() == apiadmission.Delete {
		return nil
	}
	evaluator := quotageneric.NewRegistry(config.Evaluators()).Get(resource)
	if evaluator == nil {
		evaluator = quotageneric.NewObjectCountEvaluator(resource, nil, "")
	}
	for {
		err := c.charge(ctx, a, evaluator)
		if !apierrors.IsConflict(err) {
			return err
		}
		c.Refund(ctx) // The quotas before the contended one would be charged twice.
	}
}

func (c *Chain) quotasIn(namespace string) corev1listers.ResourceQuotaNamespaceLister {
	return c.Cluster.Informers().Core().V1().ResourceQuotas().Lister().ResourceQuotas(namespace)
}

func (c *Chain) charge(ctx context.Context, a apiadmission.Attributes, evaluator quota.Evaluator) error {
	stored, err := c.quotasIn(a.GetNamespace()).List(labels.Everything())
	if err != nil {
		return err
	}
	quotas := make([]corev1.ResourceQuota, len(stored))
	for i := range stored {
		quotas[i] = *stored[i].DeepCopy()
	}
	charged, err := resourcequota.CheckRequest(quotas, a, evaluator, nil)
	if err != nil || a.IsDryRun() || c.NameIsTaken {
		return err
	}
	for i := range charged {
		amount := quota.Subtract(charged[i].Status.Used, stored[i].Status.Used)
		if quota.IsZero(amount) {
			continue
		}
		if err := c.Cluster.UpdateStatus(ctx, &charged[i]); err != nil {
			return err
		}
		c.charges = append(c.charges, charge{a.GetNamespace(), charged[i].Name, amount})
	}
	return nil
}

// Refund gives back what a request that has failed was charged. On a cluster the quota controller does that.
func (c *Chain) Refund(ctx context.Context) {
	for _, paid := range c.charges {
		c.refund(context.WithoutCancel(ctx), paid)
	}
	c.charges = nil
}

func (c *Chain) refund(ctx context.Context, paid charge) {
	for {
		stored, err := c.quotasIn(paid.namespace).Get(paid.name)
		if err != nil {
			return // The quota has been deleted.
		}
		refunded := stored.DeepCopy()
		refunded.Status.Used = quota.SubtractWithNonNegativeResult(stored.Status.Used, paid.amount)
		if !apierrors.IsConflict(c.Cluster.UpdateStatus(ctx, refunded)) {
			return
		}
	}
}
