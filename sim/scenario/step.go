package scenario

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
)

type stepFile struct {
	Name   string          `json:"name"`
	Apply  json.RawMessage `json:"apply"`
	Create json.RawMessage `json:"create"`
	Update json.RawMessage `json:"update"`
	Patch  json.RawMessage `json:"patch"`
	Delete json.RawMessage `json:"delete"`
	Mutate json.RawMessage `json:"mutate"`

	Type            string          `json:"type"`
	Operations      json.RawMessage `json:"operations"`
	Manager         string          `json:"manager"`
	Force           bool            `json:"force"`
	DryRun          bool            `json:"dryRun"`
	Subresource     string          `json:"subresource"`
	FieldValidation string          `json:"fieldValidation"`
	Expect          *expectation    `json:"expect"`
}

var patchTypes = map[string]types.PatchType{
	"merge":     types.MergePatchType,
	"strategic": types.StrategicMergePatchType,
	"json":      types.JSONPatchType,
}

func (f folder) step(data []byte) (Step, error) {
	file, err := decodeStrictly[stepFile](data)
	if err != nil {
		return Step{}, err
	}
	verbs := map[sim.Verb]json.RawMessage{
		sim.Apply:  file.Apply,
		sim.Create: file.Create,
		sim.Update: file.Update,
		sim.Patch:  file.Patch,
		sim.Delete: file.Delete,
		sim.Mutate: file.Mutate,
	}
	maps.DeleteFunc(verbs, func(_ sim.Verb, value json.RawMessage) bool { return value == nil })
	given := slices.Sorted(maps.Keys(verbs))
	if len(given) != 1 {
		return Step{}, fmt.Errorf("want exactly one of apply, create, update, patch, delete and mutate, found %v",
			given)
	}
	verb := given[0]
	if err := file.check(verb); err != nil {
		return Step{}, err
	}
	requests, err := f.requests(verbs[verb], sim.Request{
		Verb: verb, Body: file.Operations, PatchType: patchTypes[file.Type], Manager: file.Manager,
		Force: file.Force, DryRun: file.DryRun, Subresource: file.Subresource, FieldValidation: file.FieldValidation,
	})
	if err == nil && len(requests) == 0 {
		err = manifest.ErrEmpty
	}
	if err != nil {
		return Step{}, fmt.Errorf("%s: %w", verb, err)
	}
	return Step{Name: file.Name, Requests: requests, expect: file.Expect}, nil
}

func (file stepFile) check(verb sim.Verb) error {
	switch {
	case file.Type != "" && verb != sim.Patch:
		return errors.New("type is only for patch")
	case file.Type != "" && patchTypes[file.Type] == "":
		return fmt.Errorf("type must be merge, strategic or json, not %q", file.Type)
	case (file.Type == "json") != (file.Operations != nil):
		return errors.New("operations and type: json go together")
	case file.Operations != nil && !bytes.HasPrefix(file.Operations, []byte("[")):
		return errors.New("operations must be a list")
	case file.Force && verb != sim.Apply:
		return errors.New("force is only for apply")
	case !slices.Contains([]string{"", "status", "scale"}, file.Subresource):
		return fmt.Errorf("subresource must be status or scale, not %q", file.Subresource)
	case !slices.Contains([]string{"", "Strict", "Warn", "Ignore"}, file.FieldValidation):
		return fmt.Errorf("fieldValidation must be Strict, Warn or Ignore, not %q", file.FieldValidation)
	}
	return file.Expect.validate()
}

// requests returns one request like template for each object of a source.
func (f folder) requests(source json.RawMessage, template sim.Request) ([]sim.Request, error) {
	documents, err := f.documents(source)
	if err != nil {
		return nil, err
	}
	requests := make([]sim.Request, len(documents))
	for i, document := range documents {
		object, err := document.Object()
		if err != nil {
			return nil, err
		}
		requests[i] = template
		requests[i].Object = (&unstructured.Unstructured{Object: object})
		if template.Body == nil && template.Subresource != "scale" {
			requests[i].Body = document.JSON // It may have duplicate keys.
		}
	}
	return requests, nil
}
