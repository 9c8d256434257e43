// Package transport lets any program that uses client-go send unset markers to a
// stock cluster.
//
//	config.Wrap(transport.Wrapper(transport.Options{}))
//
// A server-side apply with markers or escaped keys is then carried out with
// ordinary requests, and answered as a server that read markers would answer it.
// Every other request passes through untouched.
//
// The wrapper needs get and patch on what is applied, and reads the cluster's
// schemas. docs/cluster.md has the protocol and its hazards.
package transport
