package controllers

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// deleteTokens does the work of the tokens controller for a ServiceAccount that has gone.
func (r *round) deleteTokens(commit storage.Commit) {
	if commit.Key.Resource != corev1.Resource("serviceaccounts") || commit.After != nil {
		return
	}
	const tokenType = string(corev1.SecretTypeServiceAccountToken)
	secrets := storage.Key{Resource: corev1.Resource("secrets"), Namespace: commit.Key.Namespace}
	r.store.Learn(storage.Query{Key: secrets, Fields: "type=" + tokenType})
	for secret := range r.store.Latest().List(secrets.Resource, secrets.Namespace) {
		account := jsonvalue.At(secret.Content, "metadata", "annotations", corev1.ServiceAccountNameKey)
		if secret.Content["type"] == tokenType && account == commit.Key.Name {
			r.delete(secret, metav1.DeletePropagationBackground)
		}
	}
}
