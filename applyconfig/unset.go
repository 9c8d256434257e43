package applyconfig

import (
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/alias"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/pathtext"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/typed"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// An Editor adds markers to apply configurations. The zero value knows the built-in kinds.
type Editor struct {
	// Schemas has other kinds, or built-in kinds with the fields of a newer Kubernetes version.
	Schemas *typed.Schemas
	// Syntax must be the one that the transport reads.
	Syntax escape.Syntax
}

// Unset is [Editor.Unset] for a built-in kind.
func Unset(config runtime.ApplyConfiguration, paths ...string) (*Request, error) {
	return Editor{}.Unset(config, paths...)
}

// Unset returns config with a marker for each path, in place of anything that it had there. The paths are written as
// conflicts and blame print them, and are checked against the kind's schema: see [typed.Path].
//
// A list item on the way that config lacks is neither created nor owned, so its owner can still rename or drop it.
func (e Editor) Unset(config runtime.ApplyConfiguration, paths ...string) (*Request, error) {
	content, t, err := e.open(config)
	if err != nil {
		return nil, err
	}
	targets, err := parsePaths(t, content, paths)
	if err != nil {
		return nil, err
	}
	return e.mark(content, t, targets)
}

func parsePaths(t *typed.Type, content map[string]any, texts []string) (paths []typed.Path, err error) {
	for _, text := range texts {
		path, err := pathtext.Parse((*mergeschema.Type)(t).Root(), fieldset.HintFrom(content), text)
		if err != nil {
			return nil, fmt.Errorf("cannot unset %w", err)
		}
		paths = append(paths, path)
	}
	return paths, nil
}

func (e Editor) open(config runtime.ApplyConfiguration) (map[string]any, *typed.Type, error) {
	object, err := toUnstructured(config)
	if err != nil {
		return nil, nil, err
	}
	t, err := e.Schemas.Type(object.GroupVersionKind())
	if errors.Is(err, typed.ErrUnknownKind) {
		t, err = builtin.Schemas().Type(object.GroupVersionKind())
	}
	if errors.Is(err, typed.ErrUnknownKind) {
		err = fmt.Errorf("%w: for a custom resource, set Editor.Schemas to what typed.Load reads from its CRD", err)
	}
	return object.Object, t, err
}

func (e Editor) mark(content map[string]any, t *typed.Type, targets []typed.Path) (*Request, error) {
	marked, err := marker.Editor{Syntax: e.Syntax, Type: t}.Unset(content, targets...)
	if err != nil {
		return nil, err
	}
	if err := e.check(marked, t); err != nil {
		return nil, err
	}
	return FromContent(marked), nil
}

// check refuses the markers that an apply would.
func (e Editor) check(content map[string]any, t *typed.Type) error {
	content, err := alias.Resolve(content, e.Syntax)
	if err != nil {
		return err
	}
	_, err = merge.Mutate(t, nil, api.Wrap(content), merge.Options{Syntax: e.Syntax})
	if errors.As(err, new(*merge.MarkerError)) {
		return err
	}
	return nil
}

// Verbatim is [Editor.Verbatim] for the default syntax.
func Verbatim(config runtime.ApplyConfiguration) (*Request, error) { return Editor{}.Verbatim(config) }

// Verbatim returns a request that stores config as it is. It is for a custom resource with a [Template], whose markers
// an apply would otherwise act on.
func (e Editor) Verbatim(config runtime.ApplyConfiguration) (*Request, error) {
	object, err := toUnstructured(config)
	if err != nil {
		return nil, err
	}
	return FromContent(e.Syntax.Escape(object.Object)), nil
}

// toUnstructured returns a client-go apply configuration as an object
// to which markers can be added.
func toUnstructured(config runtime.ApplyConfiguration) (*unstructured.Unstructured, error) {
	if value := reflect.ValueOf(config); !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil() {
		return nil, errors.New("the apply configuration is nil")
	}
	object, err := runtime.DefaultUnstructuredConverter.ToUnstructured(config)
	if err != nil {
		return nil, err
	}
	return &unstructured.Unstructured{Object: object}, nil
}
