package plan_test

import (
	"context"
	"fmt"

	"github.com/ssa-sim/ssa-sim/sim/plan"
)

func ExampleRun() {
	manifest := plan.Document{JSON: []byte(`{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"},
		"data": {"mode": "fast"}}`)}
	live := plan.Document{JSON: []byte(`{
		"apiVersion": "v1", "kind": "ConfigMap",
		"metadata": {"name": "settings", "managedFields": [{
			"manager": "kubectl-edit", "operation": "Update", "apiVersion": "v1",
			"fieldsType": "FieldsV1", "fieldsV1": {"f:data": {"f:mode": {}}}}]},
		"data": {"mode": "slow"}}`)}

	dumped, _ := plan.FromDump([]plan.Document{live})
	prediction, _ := plan.Run(context.Background(), []plan.Document{manifest}, dumped, plan.Options{Manager: "ci"})
	change := prediction.Changes[0]
	for _, c := range change.Conflicts {
		fmt.Printf("%v: %s has set %s to %v, and ci wants %v\n", change.Target, c.Manager, c.Path, c.Live, c.Wanted)
	}
	// Output: ConfigMap default/settings: kubectl-edit has set .data.mode to slow, and ci wants fast
}
