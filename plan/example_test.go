package plan_test

import (
	"fmt"

	"github.com/ssa-sim/ssa-sim/plan"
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

	report := func(change plan.Change) error {
		for _, c := range change.Conflicts {
			fmt.Printf("%v: %s has set %s to %v, and ci wants %v\n", change.Target, c.Manager, c.Path, c.Live, c.Wanted)
		}
		return nil
	}
	_ = plan.Run([]plan.Document{manifest}, []plan.Document{live}, plan.Options{Manager: "ci"}, report)
	// Output: ConfigMap default/settings: kubectl-edit has set .data.mode to slow, and ci wants fast
}
