// Package kubeversion matches a cluster's version to one that is simulated.
package kubeversion

import (
	"fmt"

	utilversion "k8s.io/apimachinery/pkg/util/version"
)

// Nearest returns one of the simulated versions, which are in order, and a warning if it is not the actual one.
func Nearest(actual string, simulated []string) (nearest, warning string) {
	nearest = simulated[0]
	parsed, err := utilversion.ParseMajorMinor(actual)
	for _, candidate := range simulated {
		if err == nil && parsed.AtLeast(utilversion.MustParseMajorMinor(candidate)) {
			nearest = candidate
		}
	}
	if err != nil || parsed.String() != nearest {
		warning = fmt.Sprintf("the cluster runs Kubernetes %s, which is not simulated: the rules of %s are used", actual, nearest)
	}
	return nearest, warning
}
