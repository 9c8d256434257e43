package server

import (
	"context"
	"crypto/subtle"
	"net/http"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/group"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/union"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericfilters "k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
)

var administrator = &user.DefaultInfo{
	Name:   api.Administrator,
	UID:    api.AdministratorUID,
	Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated},
}

func (h *handler) authenticate(w http.ResponseWriter, r *http.Request) error {
	r = r.Clone(r.Context()) // The authenticator removes the token from the header.
	who := h.identify(r)
	if who == nil {
		return apierrors.NewUnauthorized("Unauthorized")
	}
	h.impersonating.ServeHTTP(w, r.WithContext(apirequest.WithUser(r.Context(), who)))
	return nil
}

// authenticators tries a client's certificate, and then its token.
func (h *handler) authenticators() authenticator.Request {
	byToken := bearertoken.New(authenticator.TokenFunc(h.byToken))
	if h.options.ClientCAs == nil {
		return byToken
	}
	options := x509request.DefaultVerifyOptions()
	options.Roots = h.options.ClientCAs
	byCertificate := x509request.New(options, x509request.CommonNameUserConversion)
	return union.New(group.NewAuthenticatedGroupAdder(byCertificate), byToken)
}

func (h *handler) byToken(ctx context.Context, token string) (*authenticator.Response, bool, error) {
	var who user.Info = administrator
	if subtle.ConstantTimeCompare([]byte(token), []byte(h.options.Token)) == 0 {
		who = h.byServiceAccountToken(ctx, token)
	}
	return &authenticator.Response{User: who}, who != nil, nil
}

// identify returns nil for a request that may not come in.
func (h *handler) identify(r *http.Request) user.Info {
	found, isKnown, _ := h.authenticator.AuthenticateRequest(r) // Credentials that fail count as none.
	switch {
	case isKnown:
		return found.User
	case h.options.Token == "" && h.options.ClientCAs == nil:
		return administrator
	case h.options.ClientCAs != nil && isHealthCheck(r):
		return &user.DefaultInfo{Name: user.Anonymous}
	}
	return nil
}

func (h *handler) byServiceAccountToken(ctx context.Context, token string) user.Info {
	asked := api.Object{
		"apiVersion": "authentication.k8s.io/v1",
		"kind":       "TokenReview",
		"spec":       api.Object{"token": token},
	}
	result, err := h.sim.Do(ctx, sim.Request{Verb: sim.Review, Object: api.Wrap(asked)})
	var review authenticationv1.TokenReview
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(result.Response.Object, &review)
	}
	if err != nil || !review.Status.Authenticated {
		return nil
	}
	found := review.Status.User
	who := &user.DefaultInfo{Name: found.Username, UID: found.UID, Groups: found.Groups, Extra: map[string][]string{}}
	for key, values := range found.Extra {
		who.Extra[key] = values
	}
	return who
}

// require refuses a request unless its user may use a verb on its object.
func (c *call) require(verb string) error {
	attributes, err := genericfilters.GetAuthorizerAttributes(c.r.Context())
	if err != nil {
		return err
	}
	asked := *attributes.(*authorizer.AttributesRecord)
	asked.Verb = verb
	decision, reason, err := c.sim.Authorize(c.r.Context(), asked)
	if err != nil || decision == authorizer.DecisionAllow {
		return err
	}
	return responsewriters.ForbiddenStatusError(asked, reason)
}

func userOf(r *http.Request) authenticationv1.UserInfo {
	who, _ := apirequest.UserFrom(r.Context())
	info := authenticationv1.UserInfo{Username: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups()}
	info.Extra = map[string]authenticationv1.ExtraValue{}
	for key, values := range who.GetExtra() {
		info.Extra[key] = values
	}
	return info
}
