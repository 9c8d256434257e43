package deploy

import (
	"context"
	"slices"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// A Tool is a program that applies manifests. It serves one run.
type Tool interface {
	// Name is for people. It is empty for ssa-sim's own apply.
	Name() string
	// Manager is the tool's own field manager.
	Manager() string
	// Decorate returns a manifest as the tool sends it.
	Decorate(r *Run, config api.Object) api.Object

	// obeysNamespaceFlag reports whether the tool refuses a manifest that names another namespace than -n.
	obeysNamespaceFlag() bool
	// choose returns the manifests that the tool sends, in its order. They have no namespaces yet.
	choose(r *Run) []*Manifest
	// deploy does the whole run.
	deploy(ctx context.Context, r *Run) error
	// send does what the tool does for one manifest.
	send(ctx context.Context, s *step) error
}

// Plain returns the tool that sends each manifest as it is, as one apply.
func Plain() Tool { return plain{} }

// plain also gives kubectl the methods in which that does nothing special.
type plain struct{}

func (plain) Name() string { return "" }

func (plain) Manager() string { return "" }

func (plain) Decorate(_ *Run, config api.Object) api.Object { return config }

func (plain) obeysNamespaceFlag() bool { return true }

func (plain) choose(r *Run) []*Manifest { return r.Manifests }

func (plain) deploy(ctx context.Context, r *Run) error { return r.applyAll(ctx) }

func (plain) send(ctx context.Context, s *step) error { return s.write(ctx, s.applyRequest()) }

func annotation(object api.Object, key string) string {
	return jsonvalue.TextAt(object, "metadata", "annotations", key)
}

func label(object api.Object, key string) string {
	return jsonvalue.TextAt(object, "metadata", "labels", key)
}

func withAnnotation(object api.Object, key, value string) api.Object {
	return jsonvalue.With(object, value, "metadata", "annotations", key)
}

func withLabel(object api.Object, key, value string) api.Object {
	return jsonvalue.With(object, value, "metadata", "labels", key)
}

// rankIn returns the place of a kind in a list. The kinds that it lacks come after it.
func rankIn(kinds []string, m *Manifest) int {
	if i := slices.Index(kinds, m.Ref.Kind); i >= 0 {
		return i
	}
	return len(kinds)
}
