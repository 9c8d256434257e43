// Package cluster carries out applies, unset markers included, on a stock
// Kubernetes cluster, and reads from it what a plan needs.
//
// [Client.Apply] makes the same requests as package transport, and adds an account of
// what was written. docs/cluster.md has the protocol, the permissions that are
// needed, and the hazards.
package cluster
