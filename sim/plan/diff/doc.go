// Package diff writes objects, and what differs between two of them, as rows of YAML for people to read.
package diff
