package stock

import (
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// metricJSON is a metric of either version. They hold the same values: version
// 1 side by side, and version 2 nested.
type metricJSON = map[string]any

// metricFields maps, for each source of metrics, a version 1 field to its dotted path in version 2.
type metricFields map[string]map[string]string

var targetFields, currentFields = metricFieldsOf("target"), metricFieldsOf("current")

func metricFieldsOf(role string) metricFields {
	ofResource := map[string]string{
		"name": "name", "container": "container",
		role + "AverageUtilization": role + ".averageUtilization", role + "AverageValue": role + ".averageValue",
	}
	return metricFields{
		"resource":          ofResource,
		"containerResource": ofResource,
		"pods":              {"metricName": "metric.name", "selector": "metric.selector", role + "AverageValue": role + ".averageValue"},
		"object": {
			"target": "describedObject", "metricName": "metric.name", "selector": "metric.selector",
			role + "Value": role + ".value", "averageValue": role + ".averageValue",
		},
		"external": {
			"metricName": "metric.name", "metricSelector": "metric.selector",
			role + "Value": role + ".value", role + "AverageValue": role + ".averageValue",
		},
	}
}

func flatten(nested metricJSON, fields metricFields) metricJSON {
	flat := metricJSON{"type": nested["type"]}
	for source, names := range fields {
		for name, dotted := range names {
			flat = jsonvalue.With(flat, jsonvalue.At(nested[source], strings.Split(dotted, ".")...), source, name)
		}
	}
	return flat
}

func nest(flat metricJSON, fields metricFields) metricJSON {
	nested := metricJSON{"type": flat["type"]}
	for source, names := range fields {
		for name, dotted := range names {
			nested = jsonvalue.With(nested, jsonvalue.At(flat, source, name), strings.Split(source+"."+dotted, ".")...)
		}
		if target := jsonvalue.MapAt(nested, source, "target"); target != nil {
			nested = jsonvalue.With(nested, targetType(source, target), source, "target", "type")
		}
	}
	return nested
}

// targetType returns the type that version 1 leaves implied.
func targetType(source string, target metricJSON) string {
	switch {
	case target["averageUtilization"] != nil:
		return "Utilization"
	case target["averageValue"] == nil, source == "external" && target["value"] != nil:
		return "Value"
	}
	return "AverageValue"
}
