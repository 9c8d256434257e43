// Package packaging has the files that ship beside the command: the Helm plugin, the container image and the step of
// the GitHub Action. It has no code but their tests, and those of the docs. scripts/check-release runs them all.
package packaging
