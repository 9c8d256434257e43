// Package plan says what a deploy would do before it is run.
//
// A plan has two sources of requests. [Run] imitates a tool that applies manifests, and a [Simulation] serves a real
// client. Both send their requests to a simulator that reads through to a [Cluster], which is a real one or a dump.
// A journal sums up the writes for each object. Each sum is examined for its causes and fixes, is masked, and becomes a
// [Change] of the [Prediction].
//
// [Explain] and an [Explainer] give the same account of requests that have been made elsewhere. [Audit] tries the fixes
// for faults of ownership, and [Cover] writes the markers that make a manifest the whole truth.
package plan
