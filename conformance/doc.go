// Package conformance holds the merge to apimachinery's FieldManager, to structured-merge-diff and to the rules of the
// markers, and benchmarks them side by side. It has only tests.
package conformance
