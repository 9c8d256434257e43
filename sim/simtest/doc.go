// Package simtest gives a Go test a cluster of its own.
//
// The cluster starts as a new one does, with its namespaces and roles, and runs the
// admission plugins that envtest runs. It uses no socket, so that a whole
// controller-runtime manager can run inside [testing/synctest]. By option it collects
// garbage and makes workloads ready, and a test can inject faults.
package simtest
