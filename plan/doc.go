// Package plan says what an apply would do before it is run, and who owns what.
//
// [Run] applies manifests to a dump of a cluster, and reports for each object
// what would change, conflict, be pruned or be left behind. [Explain] does that
// for one answer of a simulator. [Blame] and [Trace] read ownership without a
// schema, and [Cover] writes the markers that make a manifest the whole truth.
package plan
