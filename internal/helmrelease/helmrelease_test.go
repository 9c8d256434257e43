package helmrelease_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

func stored(kind string, revision int, status, manifest string) map[string]any {
	record := &helmrelease.Record{Name: "shop", Version: revision, Manifest: manifest}
	record.Info.Status = status
	object := fixture.Map(fmt.Sprintf(
		"{apiVersion: v1, kind: %s, metadata: {name: sh.helm.release.v1.shop.v%d, labels: {status: %s}}}",
		kind, revision, status))
	return helmrelease.WithRecord(object, record)
}

func historyOf(t *testing.T, statuses ...string) helmrelease.History {
	var objects []map[string]any
	for i, status := range statuses {
		objects = append(objects, stored("Secret", i+9, status, ""))
	}
	history, err := helmrelease.ReadHistory("shop", objects)
	require.NoError(t, err)
	return history
}

func TestHistoryFindsTheRevisionThatHelmComparesWith(t *testing.T) {
	assert.Equal(t, 10, historyOf(t, "superseded", "deployed").Current.Version)
	assert.Equal(t, 10, historyOf(t, "failed", "failed").Current.Version)

	afterFailures := historyOf(t, "deployed", "failed", "failed")
	assert.Equal(t, 9, afterFailures.Current.Version)
	assert.Equal(t, 11, afterFailures.Last.Version)
	assert.Len(t, afterFailures.Sources, 2)

	for _, installs := range []helmrelease.History{historyOf(t), historyOf(t, "deployed", "uninstalled")} {
		assert.Nil(t, installs.Current)
		assert.NoError(t, installs.Refusal)
	}
	assert.ErrorContains(t, historyOf(t, "deployed", "pending-upgrade").Refusal, "revision 10 is pending-upgrade")
	assert.ErrorContains(t, historyOf(t, "uninstalling").Refusal, "none is deployed")
}

func TestOnlyTheRecordsThatAreNeededAreUnpacked(t *testing.T) {
	huge := stored("Secret", 2, "superseded", strings.Repeat("#", helmrelease.MaxRecordSize))
	_, err := helmrelease.ReadHistory("shop", []map[string]any{huge})
	require.ErrorIs(t, err, helmrelease.ErrTooLarge)

	objects := []map[string]any{stored("Secret", 1, "deployed", ""), huge, stored("Secret", 3, "failed", "")}
	history, err := helmrelease.ReadHistory("shop", objects)
	require.NoError(t, err)
	assert.Equal(t, 1, history.Current.Version)
}

func TestAStrayObjectIsPassedOver(t *testing.T) {
	stray := jsonvalue.With(stored("Secret", 2, "deployed", ""), "junk", "data", "release")
	history, err := helmrelease.ReadHistory("shop", []map[string]any{stray, stored("Secret", 1, "deployed", "")})
	require.NoError(t, err)
	assert.Equal(t, 1, history.Last.Version)
}

func TestARecordIsReadFromASecretOrAConfigMap(t *testing.T) {
	for _, kind := range []string{"Secret", "ConfigMap"} {
		object := stored(kind, 1, "deployed", "{apiVersion: v1, kind: Service, metadata: {name: web}}")
		assert.True(t, helmrelease.IsRecord(object))
		record, err := helmrelease.Decode(object)
		require.NoError(t, err)
		objects, err := record.Objects()
		require.NoError(t, err)
		assert.Equal(t, "Service", objects[0]["kind"])
	}
	assert.False(t, helmrelease.IsRecord(fixture.ConfigMap("notes", "{release: spring}").Object))
}

func TestTheWayOutNamesTheNamespaceTheDriverAndTheRevision(t *testing.T) {
	rollingBack := &helmrelease.Record{Name: "shop", Version: 3}
	rollingBack.Info.Status = "pending-rollback"
	rollingBack.Info.Description = "Rollback to 1"
	for want, records := range map[string][]map[string]any{
		"helm rollback shop 1 -n default ": {
			stored("Secret", 1, "deployed", ""), stored("Secret", 2, "failed", ""),
			stored("Secret", 3, "pending-upgrade", ""),
		},
		"helm rollback shop 1 -n default configmap": {
			stored("ConfigMap", 2, "deployed", ""),
			helmrelease.WithRecord(stored("ConfigMap", 3, "pending-rollback", ""), rollingBack),
		},
		"helm uninstall shop -n default ": {stored("Secret", 1, "pending-install", "")},
	} {
		history, err := helmrelease.ReadHistory("shop", records)
		require.NoError(t, err)
		var end *helmrelease.DeadEnd
		require.ErrorAs(t, history.Refusal, &end)
		assert.Equal(t, want, strings.Join(end.Command, " ")+" "+end.Driver)
	}
}
