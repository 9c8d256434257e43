// Package protocol holds the requests that carry out markers on a stock cluster, and package transport that makes them,
// to real and simulated servers. It has only tests.
package protocol
