package main

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/tools/txtar"

	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/testcluster"
)

// project is what the recipes expect to find. Its chart renders differently offline.
const project = `
-- chart/Chart.yaml --
{apiVersion: v2, name: shop, version: 1.0.0}
-- chart/templates/all.yaml --
{{- $old := lookup "v1" "Secret" .Release.Namespace "shop" }}
apiVersion: v1
kind: Secret
metadata: {name: shop, annotations: {for: "{{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }}"}}
data: {password: {{ dig "data" "password" (randAlphaNum 9 | b64enc) $old | quote }}}
-- overlay/kustomization.yaml --
{namespace: shop, configMapGenerator: [{name: overlay, literals: [a=b]}]}
-- manifests/settings.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: b}}
`

// recipe matches a line of a shell block, or a table's cell, that plans or dumps.
var recipe = regexp.MustCompile("(?m)(?:^|\\| `)((?:helm template |ssa-sim (?:plan|dump) -)[^`\\n]*)")

// With everything deployed, each recipe must find nothing to change.
func TestTheRecipesOfTheDocs(t *testing.T) {
	kubeconfig := testcluster.Kubeconfig(t)
	binaries := testcluster.Binaries(t)
	folder := t.TempDir()
	files, err := txtar.FS(txtar.Parse([]byte(project)))
	err = errors.Join(err, os.CopyFS(folder, files))
	if err != nil {
		t.Fatal(err)
	}
	run := func(line string) string {
		shell := exec.Command("bash", "-eo", "pipefail", "-c", line)
		shell.Dir = folder
		shell.Env = append(os.Environ(), "PATH="+binaries+string(os.PathListSeparator)+os.Getenv("PATH"),
			"HOME="+folder, "KUBECONFIG="+kubeconfig)
		output, err := shell.CombinedOutput()
		assert.NoError(t, err, "%s\n%s", line, output)
		return string(output)
	}
	run("helm install shop chart -n shop --create-namespace; kubectl apply --server-side -k overlay; " +
		"kubectl apply --server-side -n shop -f manifests --field-manager ci")
	recipes := recipe.FindAllSubmatch(slices.Concat(fixture.File("README.md"), fixture.File("docs/plan.md")), -1)
	assert.Greater(t, len(recipes), 5)
	for _, match := range recipes {
		line := strings.ReplaceAll(string(match[1]), `\|`, "|")
		if output := run(line); strings.Contains(line, "ssa-sim plan") {
			assert.Contains(t, output, "Plan: 1 unchanged.", line)
		}
	}
}
