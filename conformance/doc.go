// Package conformance checks ssa-sim against what it stands in for.
//
// [Compare] replays a scenario on the simulator and on a real API server. The
// package's tests hold the merge to apimachinery's FieldManager and to
// structured-merge-diff, hold the simulator to a server's recorded answers, and
// benchmark them side by side.
package conformance
