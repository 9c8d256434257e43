package testplan

import (
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

// Record returns the Secret in which Helm keeps the first revision of the release shop.
func Record(status, applyMethod string, objects ...api.Object) api.Object {
	record := &helmrelease.Record{Name: "shop", Version: 1, Manifest: fixture.JSON(objects...),
		ApplyMethod: applyMethod}
	record.Info.Status = status
	holder := fixture.Named("v1", "Secret", helmrelease.NamePrefix("shop")+"1",
		"metadata: {labels: {owner: helm, name: shop, status: "+status+"}}")
	return helmrelease.WithRecord(holder, record)
}
