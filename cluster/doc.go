// Package cluster carries out applies, unset markers included, on a stock
// Kubernetes cluster.
//
// No server reads markers, but every server stores and enforces a claim on an
// absent field once it is in managedFields. So [Client.Apply] merges on the
// client, with the cluster's own schema, and writes the result in two steps:
//
//  1. It puts the object, as the manager "<manager>-pending".
//  2. It patches managedFields to what the merge computed.
//
// Each write names the resourceVersion that it builds on, so none overwrites
// another writer. If the process dies between them, the next apply by that manager
// finds the pending entry and finishes the job. docs/cluster.md has the
// permissions that are needed, and the hazards.
package cluster
