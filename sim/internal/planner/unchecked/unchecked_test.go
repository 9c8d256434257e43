package unchecked

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/dump"
)

func TestEachTopicIsOneLine(t *testing.T) {
	var list List
	for i := range 8 {
		list.Add("many", strconv.Itoa(i))
	}
	list.AddSurvey(dump.Survey{
		ClusterVersion:    "v1.99.0",
		KubernetesVersion: "1.37",
		Unread:            []api.Unread{{What: api.NamespaceRef("shop"), Reason: "forbidden"}},
	})
	list.AddPolicy(api.Ref{Name: "personal"}, []byte("request.userInfo"))
	list.AddPolicy(api.Ref{Name: "impersonal"}, []byte("object.spec"))
	other := sim.Note{Text: "other"}
	others := list.TakeNotes([]sim.Note{{Kind: sim.WebhookNotCalled, Subject: "far", Text: "skipped"}, other})
	assert.Equal(t, []sim.Note{other}, others)
	assert.Equal(t, []string{
		"many: 0, 1, 2, 3, 4, 5 and 2 more",
		"webhooks, which match but are not called: far",
		"what could not be read (forbidden): Namespace shop",
		"where the cluster's Kubernetes v1.99.0 differs from 1.37, which is simulated in its place",
		"who applies, which these policies ask, and is taken to be an administrator: personal",
	}, list.Lines())
}
