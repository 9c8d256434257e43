package journal

import (
	"context"
	"net/http"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/rights"
)

// This file holds a run to the deployer's rights.

func (j *Journal) judge() rights.Judge {
	return rights.Judge{Simulator: j.backend.Simulator, User: j.backend.User, Unchecked: &j.source.Unchecked}
}

// collectionKey marks the context of a deletecollection, whose single deletions take no right of their own.
type collectionKey struct{}

// Admit implements readthrough.Backend. It leaves a write to [Journal.Write], which knows what that would do.
func (j *Journal) Admit(r *http.Request, info *apirequest.RequestInfo, ref api.Ref) (*http.Request, error) {
	if r.Header.Get(authenticationv1.ImpersonateUserHeader) != "" {
		return r, nil // The simulator judges that user itself.
	}
	isReview := strings.HasSuffix(ref.Kind, "Review") && strings.HasSuffix(info.APIGroup, ".k8s.io")
	switch {
	case isReview:
		return j.asDeployer(r, ref.Kind), nil
	case info.Verb == "deletecollection":
		r = r.WithContext(context.WithValue(r.Context(), collectionKey{}, true))
	case r.Method != http.MethodGet:
		return r, nil
	}
	err := j.judge().Check(r.Context(), authorizer.AttributesRecord{
		Verb:        info.Verb,
		APIGroup:    info.APIGroup,
		APIVersion:  info.APIVersion,
		Resource:    info.Resource,
		Subresource: info.Subresource,
		Namespace:   info.Namespace,
		Name:        info.Name,
	})
	if rights.IsRefusal(err) {
		j.deny(sim.Request{Object: api.Wrap(ref.Stub())}, err)
	}
	return r, err
}

func (j *Journal) asDeployer(r *http.Request, review string) *http.Request {
	if j.backend.User.Username == "" {
		j.source.Unchecked.Add("reviews, which are answered as for an administrator", review)
		return r
	}
	_ = j.judge().CheckObject(r.Context(), "get", api.NamespaceRef(""), "") // That notes it if the roles are not known.
	r = r.Clone(r.Context())
	r.Header.Set(authenticationv1.ImpersonateUserHeader, j.backend.User.Username)
	r.Header[authenticationv1.ImpersonateGroupHeader] = j.backend.User.Groups
	return r
}

func (j *Journal) authorize(ctx context.Context, request sim.Request) error {
	if !deploy.IsByDeployer(request) || ctx.Value(collectionKey{}) != nil {
		return nil
	}
	err := j.judge().CheckWrite(ctx, request)
	if rights.IsRefusal(err) {
		j.deny(request, err)
	}
	return err
}

func (j *Journal) deny(request sim.Request, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.addRefusal(refusal{request: request, result: sim.Result{Outcome: sim.Rejected}, err: err})
}
