package api_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

func TestRefsNameObjectsAndCollections(t *testing.T) {
	ref := api.RefTo(fixture.Deployment("", "", "")).At("shop", "web")
	assert.Equal(t, ref, api.RefTo(ref.Stub()))
	assert.Equal(t, ref, api.NewRef(ref.GVK(), "shop", "web"))
	assert.Equal(t, []string{"deployment.apps/web", "-n", "shop"}, ref.Words())
	assert.Equal(t, "[Deployment shop/web Deployment in shop Deployment]",
		fmt.Sprint([]api.Ref{ref, ref.At("shop", ""), ref.At("", "")}))
	assert.Equal(t, ref.At("default", "web").Key(), ref.At("", "web").Key())
	assert.NoError(t, ref.Validate())
	assert.Error(t, ref.At("shop", "").Validate())
	assert.True(t, api.CRDRef("a").IsCRD() && api.NamespaceRef("a").IsNamespace() && api.SurveyRef.IsSurvey())
	assert.False(t, ref.IsCRD() || ref.IsNamespace() || ref.IsSurvey())
}

func TestBookkeepingIsNoChange(t *testing.T) {
	owned := func(manager, time string) api.Object {
		return fixture.Merged(fixture.Settings("a: v"),
			`metadata: {resourceVersion: "`+time+`", managedFields: [{manager: `+
				manager+`, operation: Apply, apiVersion: v1, fieldsType: FieldsV1, time: "`+time+`",
			fieldsV1: {"f:data": {}}}]}`)
	}
	before := owned("a", "2026-01-01T00:00:00Z")
	assert.True(t, api.Unchanged(before, owned("a", "2026-01-02T00:00:00Z")))
	assert.False(t, api.Unchanged(before, owned("b", "2026-01-01T00:00:00Z")))
	assert.False(t, api.SameContent(before, fixture.Settings("a: w")))
	assert.Equal(t, fixture.Settings("a: v"), api.Content(api.Unwrap(api.Wrap(before))))
	assert.Nil(t, api.Unwrap(api.Wrap(nil)))

	cleared := api.OwnershipPatch(before, fixture.Settings(""), "m").Body
	assert.Equal(t, fixture.Map(`metadata: {resourceVersion: "2026-01-01T00:00:00Z", managedFields: [{}]}`), cleared)
}

func TestErrorsSayWhatIsKnown(t *testing.T) {
	notServed := fmt.Errorf("wrapped: %w", api.NotServed{Kind: api.CRDRef("").GVK()})
	assert.True(t, api.IsNotServed(notServed))
	assert.EqualValues(t, http.StatusNotFound, api.StatusOf(notServed).Code)
	assert.EqualValues(t, http.StatusInternalServerError, api.StatusOf(io.EOF).Code)
	assert.True(t, api.IsUnread(api.Unread{}))
	assert.ErrorContains(t, api.Unread{Reason: "forbidden"}, "could not be read (forbidden)")

	stale := apierrors.NewConflict(schema.GroupResource{}, "a", io.EOF)
	assert.True(t, api.IsOptimisticLockFailure(stale))
	assert.True(t, api.Unanswered(io.EOF) && api.Unanswered(apierrors.NewServiceUnavailable("")))
	assert.False(t, api.Unanswered(nil) || api.Unanswered(stale))
	assert.NoError(t, api.InvalidOptions("GetOptions", nil))

	header := http.Header{}
	api.AddWarnings(header, "plain", "with\x1bcontrol")
	assert.Equal(t, []string{`299 - "plain"`}, header.Values("Warning"))
}
