package registry

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	cryptorand "crypto/rand"
	"net/http"
	"sync"

	"gopkg.in/go-jose/go-jose.v2/jwt"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/kubernetes/pkg/serviceaccount"

	"github.com/ssa-sim/ssa-sim/sim/internal/listers"
)

const issuer = "https://kubernetes.default.svc"

var audiences = authenticator.Audiences{issuer}

// signingKey serves every simulator of the process. A token names its account's uid, so no other accepts it.
var signingKey = sync.OnceValues(func() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), cryptorand.Reader) })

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

// AuthenticateRequest knows the tokens of service accounts, for a TokenReview.
func (ofContext) AuthenticateRequest(r *http.Request) (*authenticator.Response, bool, error) {
	key, err := signingKey()
	if err != nil {
		return nil, false, err
	}
	keys, err := serviceaccount.StaticPublicKeysGetter([]any{key.Public()})
	if err != nil {
		return nil, false, err
	}
	validator := serviceaccount.NewValidator(boundObjects{informers: clusterFrom(r.Context()).Informers()})
	return bearertoken.New(serviceaccount.JWTTokenAuthenticator([]string{issuer}, keys, audiences, validator)).AuthenticateRequest(r)
}

// boundObjects finds what a token is bound to. Its embedded interface is nil: no token here is bound to a webhook.
type boundObjects struct {
	serviceaccount.ServiceAccountTokenGetter
	informers *listers.Informers
}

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
