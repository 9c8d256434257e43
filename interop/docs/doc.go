// Package docs compiles the Go examples of the user docs, which are what programs are promised. It has only tests.
package docs
