package server

import (
	"context"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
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
	Name:   "admin",
	Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated},
}

func (h *handler) authenticate(w http.ResponseWriter, r *http.Request) error {
	who := h.identify(r)
	if who == nil {
		return apierrors.NewUnauthorized("Unauthorized")
	}
	h.impersonating.ServeHTTP(w, r.WithContext(apirequest.WithUser(r.Context(), who)))
	return nil
}

// identify returns nil for a request that may not come in.
func (h *handler) identify(r *http.Request) user.Info {
	if who := h.byCertificate(r); who != nil {
		return who
	}
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if h.options.Token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(h.options.Token)) == 1 {
		return administrator
	}
	who := h.byServiceAccountToken(r.Context(), token)
	switch {
	case who != nil:
		return who
	case h.options.Token == "" && h.options.ClientCAs == nil:
		return administrator
	case h.options.ClientCAs != nil && isHealthCheck(r):
		return &user.DefaultInfo{Name: user.Anonymous}
	}
	return nil
}

func (h *handler) byCertificate(r *http.Request) user.Info {
	if h.options.ClientCAs == nil {
		return nil
	}
	options := x509request.DefaultVerifyOptions()
	options.Roots = h.options.ClientCAs
	found, ok, _ := x509request.New(options, x509request.CommonNameUserConversion).AuthenticateRequest(r)
	if !ok {
		return nil
	}
	groups := append(slices.Clip(found.User.GetGroups()), user.AllAuthenticated)
	return &user.DefaultInfo{Name: found.User.GetName(), Groups: groups}
}

func (h *handler) byServiceAccountToken(ctx context.Context, token string) user.Info {
	if token == "" {
		return nil
	}
	asked := api.Object{
		"apiVersion": "authentication.k8s.io/v1",
		"kind":       "TokenReview",
		"spec":       api.Object{"token": token},
	}
	result, err := h.sim.DoContext(ctx, sim.Request{Verb: sim.Review, Object: api.Wrap(asked)})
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
