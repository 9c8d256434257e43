// Package builtin has the schema of every kind that Kubernetes 1.34 serves by
// default.
package builtin

import (
	_ "embed"
	"sync"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/typed"
)

// The generator reads the server that SSA_SIM_KUBECONFIG names, which
// scripts/control-plane starts.
//go:generate go run ./internal/generate -kubeconfig $SSA_SIM_KUBECONFIG -kinds kubernetes.schemas -metadata ../../internal/mergeschema/objectmeta.schemas

//go:embed kubernetes.schemas
var archive string

var catalog = sync.OnceValue(func() *mergeschema.Catalog { return mergeschema.OpenArchive(archive) })

// Schemas returns the built-in kinds. Each is parsed when it is first used.
func Schemas() *typed.Schemas { return (*typed.Schemas)(catalog()) }
