// Package flux compares plans for Flux with what Flux's own ssa library does.
package flux
