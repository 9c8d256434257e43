package docs

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
)

var goBlock = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")

// surroundings declares what the examples take for granted. It is completed by the type of config, and by an example.
const surroundings = `package example

import (
	"context"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	appsv1ac "k8s.io/client-go/applyconfigurations/apps/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/ssa-sim/ssa-sim/applyconfig"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/owners/ownerstest"
	"github.com/ssa-sim/ssa-sim/sim/cluster"
	"github.com/ssa-sim/ssa-sim/sim/simtest"
	"github.com/ssa-sim/ssa-sim/tracker"
	"github.com/ssa-sim/ssa-sim/transport"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

var (
	ctx              context.Context
	t                *testing.T
	c                client.Client
	deploymentType   *typed.Type
	live, deployment *appsv1.Deployment
	spec             *appsv1ac.DeploymentSpecApplyConfiguration
	request          *applyconfig.Request
	template         map[string]any
	reconcileOnce    func(context.Context, *rest.Config) error
	config           %s
)

func _() {
%s
}
`

// faultsOf returns what the compiler says of an example, but for what it leaves unused.
func faultsOf(t *testing.T, example string) (faults []string) {
	config := "*rest.Config"
	if strings.Contains(example, "merge.") {
		config = "*unstructured.Unstructured"
	}
	file := filepath.Join(t.TempDir(), "example.go")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, surroundings, config, example), 0o600))
	output, _ := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-e", file).CombinedOutput()
	for line := range strings.Lines(string(output)) {
		if !strings.Contains(line, "and not used") && !strings.HasPrefix(line, "#") {
			faults = append(faults, line)
		}
	}
	return faults
}

func TestTheGoExamplesOfTheDocsCompile(t *testing.T) {
	require.NotEmpty(t, faultsOf(t, "merge.NoSuchFunction()"))
	pages, err := filepath.Glob(fixture.Path("docs/*.md"))
	require.NoError(t, err)
	examples := 0
	for _, page := range append(pages, fixture.Path("README.md")) {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, block := range goBlock.FindAllStringSubmatch(string(text), -1) {
			examples++
			assert.Empty(t, faultsOf(t, block[1]), "%s:\n%s", page, block[1])
		}
	}
	assert.NotZero(t, examples)
}
