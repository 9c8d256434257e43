package dryrun

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/readthrough"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/rights"
)

// A server gives the cause of a refusal only in words, so this file reads those.

// authorizerRefusal is the whole form of a refusal by a server's authorizer, as in its responsewriters.Forbidden.
var authorizerRefusal = regexp.MustCompile(`^(?:\S+(?: "[^"]*")? is )?forbidden: User "[^"]*" cannot \w+ resource "`)

var policyRefusal = regexp.MustCompile(`ValidatingAdmissionPolicy '([^']+)' with binding`)

// doubt returns why a server's refusal may not be the one that the deploy gets, or "".
func (q question) doubt(ctx context.Context, err error) string {
	message := api.StatusOf(err).Message
	isByWebhook := strings.HasPrefix(message, "admission webhook")
	switch {
	case apierrors.IsForbidden(err) && authorizerRefusal.MatchString(message), rights.IsEscalation(err):
		return isForbidden
	case q.isByPolicyOnUser(message):
		return isForbidden
	case isByWebhook && strings.HasSuffix(message, "does not support dry run"):
		return isNotMade
	case !isByWebhook && (apierrors.IsNotFound(err) || apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err)):
		return restsOnRun
	case strings.Contains(message, "exceeded quota") && q.hasMadeRoom(ctx):
		return restsOnRun
	case slices.ContainsFunc(q.allWritten(), func(written api.Ref) bool { return q.mayDecide(written, message) }):
		return restsOnRun
	}
	return ""
}

// isByPolicyOnUser reports a policy that has judged the planner. The simulator runs it for the deployer.
func (q question) isByPolicyOnUser(message string) bool {
	match := policyRefusal.FindStringSubmatch(message)
	if match == nil {
		return false
	}
	policy := q.source.Original(dump.Everywhere[0].At("", match[1]))
	return api.AsksWho(fmt.Sprint(policy["spec"]))
}

// mayDecide reports an object that a refusal names, or that the plugin which has refused reads.
func (q question) mayDecide(written api.Ref, message string) bool {
	switch {
	case written.Key() == q.ref.Key():
		return false
	case written.IsNamespace():
		return written.Name == q.ref.Namespace
	case written.Kind == "LimitRange":
		return written.Namespace == q.ref.Namespace && strings.Contains(message, " per ")
	case written.Kind == "StorageClass":
		return strings.Contains(message, "storageclass")
	case written.Kind == "Service" && strings.Contains(message, "already allocated"):
		return true
	case strings.HasSuffix(written.Kind, "WebhookConfiguration"):
		return strings.Contains(message, "webhook")
	case q.source.IsParameter(written.GroupKind()) && policyRefusal.MatchString(message):
		return true
	}
	// The objects of a chart often share one name, which says nothing then.
	hasOwnName := written.Name == q.ref.Name &&
		!strings.Contains(strings.ToLower(message), strings.ToLower(written.Kind))
	name := regexp.MustCompile(`(?:^|[^\w.-])` + regexp.QuoteMeta(written.Name) + `(?:$|[^\w-])`)
	return !hasOwnName && name.MatchString(message)
}

// hasMadeRoom reports a quota of which the run has raised a limit, or freed a part.
func (q question) hasMadeRoom(ctx context.Context) bool {
	simulated, err := q.before.List(readthrough.Trial(ctx), dump.Quotas.GVK(), q.ref.Namespace, metav1.ListOptions{})
	if err != nil {
		return false
	}
	for _, current := range simulated.Items {
		was, is := roomIn(q.source.Original(api.RefTo(current.Object))), roomIn(current.Object)
		if isNoMore, _ := quota.LessThanOrEqual(is, was); !isNoMore {
			return true
		}
	}
	return false
}

func roomIn(object api.Object) corev1.ResourceList {
	var status corev1.ResourceQuotaStatus
	// A status that was stored converts.
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(jsonvalue.MapAt(object, "status"), &status)
	return quota.Subtract(status.Hard, status.Used)
}
