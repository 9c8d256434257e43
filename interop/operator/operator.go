// Package operator is a small operator with a webhook, a finalizer and a timer. Its tests show
// the two ways to run one on the simulator: through envtest, and through simtest in virtual time.
//
// A Reminder falls due once spec.after has passed, and leaves a ConfigMap behind when it is deleted.
package operator

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const finalizer = "example.com/farewell"

func newReminder() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Reminder"}}
}

func waitOf(reminder *unstructured.Unstructured) (time.Duration, error) {
	after, _, _ := unstructured.NestedString(reminder.Object, "spec", "after")
	return time.ParseDuration(after)
}

// newWebhook refuses a Reminder whose spec.after is no duration.
func newWebhook() *admission.Webhook {
	return &admission.Webhook{Handler: admission.HandlerFunc(
		func(_ context.Context, request admission.Request) admission.Response {
			reminder := newReminder()
			err := json.Unmarshal(request.Object.Raw, reminder)
			if err == nil {
				_, err = waitOf(reminder)
			}
			if err != nil {
				return admission.Denied(err.Error())
			}
			return admission.Allowed("")
		})}
}

type reconciler struct{ client client.Client }

func addReconciler(manager ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(manager).For(newReminder()).Complete(reconciler{manager.GetClient()})
}

func (r reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	reminder := newReminder()
	if err := r.client.Get(ctx, request.NamespacedName, reminder); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if reminder.GetDeletionTimestamp() != nil {
		return ctrl.Result{}, r.finalize(ctx, reminder)
	}
	if controllerutil.AddFinalizer(reminder, finalizer) {
		return ctrl.Result{}, r.client.Update(ctx, reminder)
	}
	wait, err := waitOf(reminder)
	if left := time.Until(reminder.GetCreationTimestamp().Add(wait)); err != nil || left > 0 {
		return ctrl.Result{RequeueAfter: max(left, 0)}, err
	}
	return ctrl.Result{}, r.client.Status().Patch(ctx, reminder,
		client.RawPatch(types.MergePatchType, []byte(`{"status": {"due": true}}`)))
}

func (r reconciler) finalize(ctx context.Context, reminder *unstructured.Unstructured) error {
	farewell := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: reminder.GetNamespace(), Name: reminder.GetName()},
	}
	err := client.IgnoreAlreadyExists(r.client.Create(ctx, farewell))
	if err != nil || !controllerutil.RemoveFinalizer(reminder, finalizer) {
		return err
	}
	return r.client.Update(ctx, reminder)
}
