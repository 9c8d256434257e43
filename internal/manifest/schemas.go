package manifest

import (
	"fmt"

	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// Schemas returns documents as sim.Options takes them, or the place of one that is no schema.
func Schemas(documents []Document) (schemas [][]byte, err error) {
	for _, document := range documents {
		object, err := document.Object()
		if err != nil {
			return nil, err
		}
		if err := mergeschema.Recognise(object); err != nil {
			return nil, fmt.Errorf("%s: %w", document.Place, err)
		}
		schemas = append(schemas, document.JSON)
	}
	return schemas, nil
}
