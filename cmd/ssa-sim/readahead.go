package main

import (
	"bytes"
	"cmp"
	"context"
	"os"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/connection"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
)

// readAhead names to the simulation the objects of kubectl's files, since kubectl asks for one at a time. Helm's are in
// its record. What cannot be read is left to kubectl.
func (r *commandRun) readAhead(ctx context.Context, namespace string) {
	namespace = cmp.Or(append(r.call.Values("-n", "--namespace"), namespace)...)
	r.simulation.ReadAhead(ctx, namespace, api.NamespaceRef(namespace))
	if r.call.Program() != connection.Kubectl || !r.call.IsRepeatable() {
		return
	}
	go func() {
		documents, _ := manifest.Reader{}.Read("", bytes.NewReader(r.input))
		for _, path := range r.call.Values("-f", "--filename") {
			if info, err := os.Stat(path); err == nil && (info.Mode().IsRegular() || info.IsDir()) {
				found, _ := manifest.Reader{Recursive: r.call.Has("-R", "--recursive")}.ReadPath(path)
				documents = append(documents, found...)
			}
		}
		objects, _ := manifest.Objects(documents)
		var refs []api.Ref
		for _, object := range objects {
			refs = append(refs, api.RefTo(object))
		}
		r.simulation.ReadAhead(ctx, namespace, refs...)
	}()
}
