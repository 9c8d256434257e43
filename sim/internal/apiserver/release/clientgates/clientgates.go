// Package clientgates remembers client-go's own feature gates.
//
// Importing k8s.io/kubernetes replaces them with the server's, which package release
// moves between versions. That would change how the importer's own clients behave.
// This package is initialised first, because its path sorts first.
package clientgates

import clientfeatures "k8s.io/client-go/features"

var original = clientfeatures.FeatureGates()

// Restore gives client-go its own gates back.
func Restore() { clientfeatures.ReplaceFeatureGates(original) }
