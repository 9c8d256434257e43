package applyset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

var resources = []metav1.APIResource{
	{Name: "secrets", Version: "v1", Kind: "Secret", Namespaced: true},
	{Name: "deployments", ShortNames: []string{"deploy"}, Group: "apps", Version: "v1", Kind: "Deployment"},
	{Name: "widgets", Group: "example.com", Version: "v1", Kind: "Widget"},
}

func TestAParentIsNamedAsForKubectl(t *testing.T) {
	custom, err := Find("widget.example.com/set", "shop", resources)
	require.NoError(t, err)
	assert.Equal(t, "Widget set", custom.Ref().String())
	assert.ErrorContains(t, custom.CheckType(nil), parentTypeLabel)
	for reference, want := range map[string]string{
		"secrets/": "want [RESOURCE/]NAME", "gizmos/set": "unknown resource", "deploy/set": "must be a Secret",
	} {
		_, err := Find(reference, "", resources)
		assert.ErrorContains(t, err, want)
	}
}

func TestAParentRecordsWhereItsMembersAre(t *testing.T) {
	parent, err := Find("set", "shop", resources)
	require.NoError(t, err)
	var old, added Contents
	old.Add(schema.GroupKind{Kind: "Secret"}, "shop")
	added.Add(schema.GroupKind{Group: "apps", Kind: "Deployment"}, "other")
	live := parent.Manifest(old.Union(added), nil)
	read, err := parent.Read(live)
	require.NoError(t, err)
	assert.Equal(t, "[Deployment.apps Secret] [other shop]", fmt.Sprint(read.Kinds(), parent.Namespaces(read)))

	older := jsonvalue.With(live, nil, "metadata", "annotations", kindsKey)
	read, err = parent.Read(jsonvalue.With(older, "deployments.apps,gizmos", "metadata", "annotations", resourcesKey))
	assert.ErrorContains(t, err, `unknown resource "gizmos"`)
	assert.Len(t, read.Kinds(), 1)

	_, err = parent.Read(parent.Ref().Stub())
	assert.Equal(t, 3, strings.Count(err.Error(), "is missing"))
	_, err = parent.Read(jsonvalue.With(live, "helm", "metadata", "annotations", toolingKey))
	assert.ErrorContains(t, err, "other than kubectl")
}

func TestAMemberBelongsToOneSet(t *testing.T) {
	ours, _ := Find("ours", "shop", resources)
	theirs, _ := Find("theirs", "shop", resources)
	member := ours.AddMember(fixture.Settings(""))
	assert.NoError(t, ours.CheckMember(member))
	assert.ErrorContains(t, theirs.CheckMember(member), "belongs to the ApplySet "+ours.ID())
	assert.Error(t, CheckInput(member))
}
