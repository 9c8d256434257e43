package builtin

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"sync"

	"gopkg.in/go-jose/go-jose.v2/jwt"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	authgroup "k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/registry/generic"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	authenticationrest "k8s.io/kubernetes/pkg/registry/authentication/rest"
	"k8s.io/kubernetes/pkg/registry/authentication/tokenreview"
	"k8s.io/kubernetes/pkg/serviceaccount"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

const issuer = "https://kubernetes.default.svc"

var audiences = authenticator.Audiences{issuer}

// signingKey serves every simulator of the process. A token names its account's uid, so only the simulator that issued
// it, and the forks of that, accept it.
var signingKey = sync.OnceValues(func() (*ecdsa.PrivateKey, error) {
	return ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader)
})

type tokenIssuer struct{}

func (tokenIssuer) GenerateToken(ctx context.Context, claims *jwt.Claims, private any) (string, error) {
	key, err := signingKey()
	if err != nil {
		return "", err
	}
	generator, err := serviceaccount.JWTTokenGenerator(issuer, key)
	if err != nil {
		return "", err
	}
	return generator.GenerateToken(ctx, claims, private)
}

// tokenReviews is upstream's storage of TokenReviews. That authenticates without the request's context, so each review
// gets a storage of its own, which knows the simulator.
type tokenReviews struct{ *tokenreview.REST }

func (tokenReviews) Create(
	ctx context.Context, review runtime.Object, validate apirest.ValidateObjectFunc, options *metav1.CreateOptions,
) (runtime.Object, error) {
	key, err := signingKey()
	if err != nil {
		return nil, err
	}
	keys, err := serviceaccount.StaticPublicKeysGetter([]any{key.Public()})
	if err != nil {
		return nil, err
	}
	validator := serviceaccount.NewValidator(boundObjects{informers: registry.ClusterFrom(ctx).Informers()})
	tokens := serviceaccount.JWTTokenAuthenticator([]string{issuer}, keys, audiences, validator)
	authenticator := authgroup.NewAuthenticatedGroupAdder(bearertoken.New(tokens))
	return tokenreview.NewREST(authenticator, audiences).Create(ctx, review, validate, options)
}

func authenticationStorages(
	enabled serverstorage.APIResourceConfigSource, options generic.RESTOptionsGetter,
) (Storages, error) {
	storages, err := upstream(authenticationrest.RESTStorageProvider{})(enabled, options)
	if err != nil {
		return nil, err
	}
	storages["v1"]["tokenreviews"] = tokenReviews{tokenreview.NewREST(nil, audiences)}
	return storages, nil
}

// boundObjects finds what a token is bound to.
type boundObjects struct{ informers *listers.Informers }

func (b boundObjects) GetServiceAccount(_ context.Context, namespace, name string) (*corev1.ServiceAccount, error) {
	return b.informers.Core().V1().ServiceAccounts().Lister().ServiceAccounts(namespace).Get(name)
}

func (b boundObjects) GetPod(_ context.Context, namespace, name string) (*corev1.Pod, error) {
	return b.informers.Core().V1().Pods().Lister().Pods(namespace).Get(name)
}

func (b boundObjects) GetSecret(_ context.Context, namespace, name string) (*corev1.Secret, error) {
	return b.informers.Core().V1().Secrets().Lister().Secrets(namespace).Get(name)
}

func (b boundObjects) GetNode(_ context.Context, name string) (*corev1.Node, error) {
	return b.informers.Core().V1().Nodes().Lister().Get(name)
}

func (boundObjects) GetValidatingWebhookConfiguration(
	context.Context, string,
) (*admissionregistrationv1.ValidatingWebhookConfiguration, error) {
	return nil, listers.ErrUnsupported
}

func (boundObjects) GetMutatingWebhookConfiguration(
	context.Context, string,
) (*admissionregistrationv1.MutatingWebhookConfiguration, error) {
	return nil, listers.ErrUnsupported
}
