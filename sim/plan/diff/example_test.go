package diff_test

import (
	"fmt"

	"github.com/ssa-sim/ssa-sim/sim/plan/diff"
)

func ExampleBetween() {
	before := map[string]any{"data": map[string]any{"mode": "slow", "level": "3"}}
	after := map[string]any{"data": map[string]any{"mode": "fast", "level": "3"}}
	for _, row := range diff.Between(nil, before, after) {
		fmt.Printf("[%c] %v\n", row.Sign, row)
	}
	// Output:
	// [ ] data:
	// [-]   mode: slow
	// [+]   mode: fast
}
