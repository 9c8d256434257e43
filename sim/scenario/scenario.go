// Package scenario reads scenario files, replays them on a simulator and checks
// their expectations.
//
// A scenario is a list of requests by several managers. docs/scenarios.md
// describes the format, ssa-sim/v1.
package scenario

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
)

// Scenario is a scenario file, with all the files that it names.
type Scenario struct {
	Description string
	// Options make the simulator that the scenario runs on.
	Options sim.Options
	// Objects are stored before the first step.
	Objects []*unstructured.Unstructured
	Steps   []Step
}

// Step is one verb, carried out for each of its objects.
type Step struct {
	Name     string
	Requests []sim.Request
	expect   *expectation
}

type scenarioFile struct {
	APIVersion        string            `json:"apiVersion"`
	Kind              string            `json:"kind"`
	Description       string            `json:"description"`
	Schemas           []string          `json:"schemas"`
	Objects           []json.RawMessage `json:"objects"`
	Markers           json.RawMessage   `json:"markers"`
	EscapePrefix      string            `json:"escapePrefix"`
	KubernetesVersion json.RawMessage   `json:"kubernetesVersion"`
	RequireNamespaces bool              `json:"requireNamespaces"`
	AdmissionPlugins  []string          `json:"admissionPlugins"`
	Steps             []json.RawMessage `json:"steps"`
}

// Load reads a scenario file. An error names the file, and the step if there is one.
func Load(path string) (*Scenario, error) {
	documents, err := manifest.Reader{KeepDuplicates: true}.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("%s: want one scenario, found %d documents", path, len(documents))
	}
	scenario, err := folder(filepath.Dir(path)).scenario(documents[0].JSON)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return scenario, nil
}

// decodeStrictly refuses unknown and repeated keys.
func decodeStrictly[T any](data []byte) (value T, err error) {
	faults, err := kjson.UnmarshalStrict(data, &value)
	if mistyped := (*json.UnmarshalTypeError)(nil); errors.As(err, &mistyped) {
		wanted := mistyped.Type.Kind().String()
		wanted = cmp.Or(map[string]string{"slice": "list", "struct": "map", "int32": "number"}[wanted], wanted)
		return value, fmt.Errorf("%s must be a %s, not %s", cmp.Or(mistyped.Field, "it"), wanted, mistyped.Value)
	}
	return value, errors.Join(append(faults, err)...)
}

// A folder is where a scenario's relative paths start.
type folder string

func (f folder) scenario(data []byte) (*Scenario, error) {
	var head struct{ APIVersion, Kind any }
	_ = json.Unmarshal(data, &head)
	if head.APIVersion != "ssa-sim/v1" || head.Kind != "Scenario" {
		return nil, fmt.Errorf("want apiVersion ssa-sim/v1 and kind Scenario, found %v and %v",
			cmp.Or(head.APIVersion, "none"), cmp.Or(head.Kind, "none"))
	}
	file, err := decodeStrictly[scenarioFile](data)
	if err != nil {
		return nil, err
	}
	s := &Scenario{
		Description: file.Description,
		Options:     sim.Options{RequireNamespaces: file.RequireNamespaces, AdmissionPlugins: file.AdmissionPlugins},
	}
	if string(file.KubernetesVersion) != "null" {
		// YAML reads a bare 1.36 as a number.
		s.Options.KubernetesVersion = strings.Trim(string(file.KubernetesVersion), `"`)
	}
	s.Options.Syntax, err = file.syntax()
	if err != nil {
		return nil, err
	}
	for i, name := range file.Schemas {
		schemas, err := f.schemas(name)
		if err != nil {
			return nil, fmt.Errorf("schemas[%d]: %w", i, err)
		}
		s.Options.Schemas = append(s.Options.Schemas, schemas...)
	}
	for i, source := range file.Objects {
		requests, err := f.requests(source, sim.Request{})
		if err != nil {
			return nil, fmt.Errorf("objects[%d]: %w", i, err)
		}
		for _, request := range requests {
			s.Objects = append(s.Objects, request.Object)
		}
	}
	if len(file.Steps) == 0 {
		return nil, errors.New("steps: a scenario needs at least one")
	}
	for i, source := range file.Steps {
		step, err := f.step(source)
		if err != nil {
			return nil, fmt.Errorf("step %d: %w", i+1, err)
		}
		s.Steps = append(s.Steps, step)
	}
	return s, nil
}

func (file scenarioFile) syntax() (syntax escape.Syntax, err error) {
	mode := strings.Trim(string(file.Markers), `"`)
	switch mode {
	case "", "null":
	case "false": // YAML reads a bare off as false.
		syntax.Mode = escape.Off
	default:
		syntax.Mode, err = escape.ParseMode(mode)
		if err != nil {
			return syntax, fmt.Errorf("markers: %w", err)
		}
	}
	syntax.Prefix = file.EscapePrefix
	return syntax, syntax.Validate()
}

func (f folder) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(string(f), name)
}

func (f folder) schemas(name string) ([][]byte, error) {
	documents, err := manifest.Reader{}.ReadPath(f.path(name))
	if err == nil && len(documents) == 0 {
		err = fmt.Errorf("%s: %w", name, manifest.ErrEmpty)
	}
	if err != nil {
		return nil, err
	}
	return manifest.Schemas(documents)
}

// documents returns the objects that a value holds, or that the file or folder it names does.
func (f folder) documents(source json.RawMessage) ([]manifest.Document, error) {
	reader := manifest.Reader{KeepDuplicates: true}
	var name string
	if json.Unmarshal(source, &name) == nil && name != "" {
		return reader.ReadPath(f.path(name))
	}
	if !bytes.HasPrefix(source, []byte("{")) {
		return nil, fmt.Errorf("want an object, or the name of a file or folder, found %s", manifest.TypeName(source))
	}
	return manifest.Flatten(manifest.Document{Place: "the object", JSON: source})
}
