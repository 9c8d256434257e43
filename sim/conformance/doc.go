// Package conformance checks the simulator and its plans against real API servers.
//
// [Compare] replays a scenario on the simulator and on a server. The package's tests hold the simulator to a server's
// recorded answers, and benchmark the two side by side.
package conformance
