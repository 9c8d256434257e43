package cluster

import (
	"context"
	"fmt"
	"net/http"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/kubeversion"
	"github.com/ssa-sim/ssa-sim/sim"
)

// KubernetesVersion returns the version of sim.KubernetesVersions that is nearest
// to the cluster's. The warning is empty if they are the same.
func (c *Client) KubernetesVersion(ctx context.Context) (version, warning string, err error) {
	if err := c.usable(ctx); err != nil {
		return "", "", err
	}
	answer, err := kubeapi.Send(ctx, c.server.Request(http.MethodGet, "/version"))
	if err != nil {
		return "", "", fmt.Errorf("reading the cluster's version: %w", err)
	}
	actual := jsonvalue.TextAt(answer.Object, "gitVersion")
	if emulated := jsonvalue.TextAt(answer.Object, "emulationMinor"); emulated != "" {
		actual = jsonvalue.TextAt(answer.Object, "emulationMajor") + "." + emulated
	}
	version, warning = kubeversion.Nearest(actual, sim.KubernetesVersions())
	return version, warning, nil
}
