// Package sim is what a Kubernetes API server does around a merge: an object
// store, the verbs and subresources, defaults, validation and Status errors.
//
// A [Simulator] answers a [Request] as kube-apiserver 1.34 does, and reads unset
// markers as well. A write takes these steps:
//
//  1. The body is decoded, or patched or merged into the live object.
//  2. Defaults are filled in, and managedFields are brought up to date.
//  3. What the endpoint may not write is put back, and the result is validated.
//  4. The object is stored, unless the request is a dry run or changes nothing.
//
// No controllers and no admission run, and namespaces need not exist.
// docs/fidelity.md lists what is and is not emulated.
package sim
