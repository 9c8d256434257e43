// Package plan says what an apply would do before it is run.
//
// [Run] applies manifests to a dump of a cluster, and reports for each object
// what would change, conflict, be pruned or be left behind. [Explain] does that
// for one answer of a simulator. [Cover] writes the markers that make a manifest
// the whole truth. Package owners says who owns what.
package plan
