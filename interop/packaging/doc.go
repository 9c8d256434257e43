// Package packaging tries a snapshot of the release as a new user would: the archive, the Helm plugin, the step of the
// GitHub Action, and the commands of the docs. It has only tests.
package packaging
