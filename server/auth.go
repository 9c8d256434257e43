package server

import (
	"context"
	"crypto/subtle"
	"net/http"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	genericfilters "k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/sim"
)

var administrator = &user.DefaultInfo{Name: "admin", Groups: []string{user.SystemPrivilegedGroup, user.AllAuthenticated}}

func (h *handler) authenticate(w http.ResponseWriter, r *http.Request) error {
	who := h.identify(r)
	if who == nil {
		return apierrors.NewUnauthorized("Unauthorized")
	}
	h.impersonating.ServeHTTP(w, r.WithContext(apirequest.WithUser(r.Context(), who)))
	return nil
}

// identify returns nil for a stranger.
func (h *handler) identify(r *http.Request) user.Info {
	if h.ClientCAs != nil {
		options := x509request.DefaultVerifyOptions()
		options.Roots = h.ClientCAs
		if found, ok, _ := x509request.New(options, x509request.CommonNameUserConversion).AuthenticateRequest(r); ok {
			return &user.DefaultInfo{Name: found.User.GetName(), Groups: append(slices.Clip(found.User.GetGroups()), user.AllAuthenticated)}
		}
	}
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if h.Token != "" && subtle.ConstantTimeCompare([]byte(token), []byte(h.Token)) == 1 {
		return administrator
	}
	if token != "" {
		review := &authenticationv1.TokenReview{TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "TokenReview"}, Spec: authenticationv1.TokenReviewSpec{Token: token}}
		if found := &review.Status.User; h.review(r.Context(), review) == nil && review.Status.Authenticated {
			return &user.DefaultInfo{Name: found.Username, UID: found.UID, Groups: append(found.Groups, user.AllAuthenticated)}
		}
	}
	switch {
	case h.Token == "" && h.ClientCAs == nil:
		return administrator
	case h.ClientCAs != nil && isHealthCheck(r):
		return &user.DefaultInfo{Name: user.Anonymous}
	}
	return nil
}

// review has the simulator fill in the status of a review.
func (h *handler) review(ctx context.Context, review runtime.Object) error {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(review)
	if err != nil {
		return err
	}
	result, err := h.sim.DoContext(ctx, sim.Request{Verb: sim.Review, Object: &unstructured.Unstructured{Object: content}, FieldValidation: metav1.FieldValidationIgnore})
	if err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(result.Response.Object, review)
}

func (h *handler) authorize(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
	who := a.GetUser()
	if slices.Contains(who.GetGroups(), user.SystemPrivilegedGroup) {
		return authorizer.DecisionAllow, "", nil
	}
	review := &authorizationv1.SubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "authorization.k8s.io/v1", Kind: "SubjectAccessReview"},
		Spec: authorizationv1.SubjectAccessReviewSpec{User: who.GetName(), Groups: who.GetGroups(), ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: a.GetVerb(), Group: a.GetAPIGroup(), Version: a.GetAPIVersion(), Resource: a.GetResource(), Subresource: a.GetSubresource(),
			Namespace: a.GetNamespace(), Name: a.GetName(),
		}},
	}
	if err := h.review(ctx, review); err != nil || !review.Status.Allowed {
		return authorizer.DecisionNoOpinion, review.Status.Reason, err
	}
	return authorizer.DecisionAllow, "", nil
}

// require refuses a request unless its user may use a verb on its object.
func (c *call) require(verb string) error {
	attributes, err := genericfilters.GetAuthorizerAttributes(c.r.Context())
	if err != nil {
		return err
	}
	asked := *attributes.(*authorizer.AttributesRecord)
	asked.Verb = verb
	decision, reason, err := c.authorize(c.r.Context(), asked)
	if err != nil || decision == authorizer.DecisionAllow {
		return err
	}
	return responsewriters.ForbiddenStatusError(asked, reason)
}

func userOf(r *http.Request) authenticationv1.UserInfo {
	who, _ := apirequest.UserFrom(r.Context())
	info := authenticationv1.UserInfo{Username: who.GetName(), UID: who.GetUID(), Groups: who.GetGroups(), Extra: map[string]authenticationv1.ExtraValue{}}
	for key, values := range who.GetExtra() {
		info.Extra[key] = values
	}
	return info
}
