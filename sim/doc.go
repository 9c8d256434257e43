// Package sim is a Kubernetes API server in memory, around our merge.
//
// A [Simulator] answers a [Request] as kube-apiserver 1.34 to 1.37 do, and reads
// unset markers as well. A write takes these steps:
//
//  1. The body is decoded, or patched or merged into the live object, and
//     managedFields are brought up to date.
//  2. Defaults are filled in, and mutating admission runs.
//  3. The kind's strategy prepares and validates the object, and validating admission runs.
//  4. The object is stored, unless the request is a dry run or changes nothing. If
//     another write came first, the request starts again.
//
// All but the merge is Kubernetes' own code, so a program that imports this package
// follows its Kubernetes minor version. That code keeps some settings in globals, which the importer shares:
//
//   - Each request sets the default feature gates of k8s.io/apiserver, and its effective version, to those of the
//     simulator. Simulators of different versions take turns, in the order in which their requests arrive.
//   - The capabilities of k8s.io/kubernetes allow privileged containers, and its legacy scheme has every built-in kind.
//   - Upstream's metrics are in the legacy registry of k8s.io/component-base.
//
// client-go keeps its own feature gates.
//
// Admission works from the objects in the store. Namespaces need not exist, and no
// webhook is called, unless [Options] say so. docs/fidelity.md lists what is and is not emulated.
package sim
