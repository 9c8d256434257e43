package controllers_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/controllers"
)

func TestAConditionThatStaysTrueKeepsItsTime(t *testing.T) {
	first := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	ready := controllers.Ready(fixture.Deployment("", "", "replicas: 1"), first)
	require.NotEmpty(t, jsonvalue.ListAt(ready, "status", "conditions"))
	require.Equal(t, ready, controllers.Ready(ready, first.Add(time.Hour)))
}
