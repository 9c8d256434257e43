// Package applyconfig adds unset markers to client-go's apply configurations.
//
// A marker says that a field must not be set, and makes the manager own its absence, which is called a claim. [Unset]
// takes an apply configuration and the paths to unset, and returns a request that controller-runtime's client.Apply and
// the dynamic client take. A stock API server does not read markers, so the client's configuration must be wrapped by
// package transport.
//
// client-go's Extract functions return only values. [KeepClaims] puts a manager's claims back, so that extracting,
// changing and applying again does not give them up.
package applyconfig
