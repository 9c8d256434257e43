package survey

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// placeholder is JSON, since some types of Secret must hold that.
var placeholder = base64.StdEncoding.EncodeToString([]byte(`{"redacted":true}`))

// Redact returns an object without the values of a Secret.
func Redact(object map[string]any) map[string]any {
	if RefTo(object).GVK().GroupKind().String() != "Secret" {
		return object
	}
	for _, field := range []string{"data", "stringData"} {
		if object[field] == nil {
			continue
		}
		values := map[string]any{}
		for key := range jsonvalue.MapAt(object, field) {
			values[key] = placeholder
		}
		object = jsonvalue.With(object, values, field)
	}
	// Tools keep whole copies of an object in annotations.
	for key, value := range jsonvalue.MapAt(object, "metadata", "annotations") {
		if text, _ := value.(string); json.Valid([]byte(text)) && strings.HasPrefix(text, "{") {
			object = jsonvalue.With(object, "{}", "metadata", "annotations", key)
		}
	}
	return object
}
