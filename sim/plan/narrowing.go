package plan

import (
	"context"
	"reflect"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/unchecked"
)

// lossesTo names the objects that have fields for which a CRD's new schema has no place. A server prunes those from
// every read, and from its storage at the next write.
func (p *predictor) lossesTo(ctx context.Context, before, after api.Object) (risks []Risk) {
	var version string
	for _, v := range jsonvalue.ListAt(before, "spec", "versions") {
		if jsonvalue.At(v, "storage") == true {
			version = jsonvalue.TextAt(v, "name")
		}
	}
	old, current := structuralOf(before, version), structuralOf(after, version)
	if old == nil || current == nil || !isNarrower(old, current) {
		return nil
	}
	collection := api.NewRef(mergeschema.DefinedKind(before).WithVersion(version), "", "")
	for object, err := range p.source.List(ctx, collection, "") {
		if err != nil {
			p.source.Unchecked.Add("which objects lose fields to these narrower CRDs", api.Metadata(before, "name"))
			return nil
		}
		options := structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
		if lost := pruning.PruneWithOptions(runtime.DeepCopyJSON(object), current, true, options); len(lost) > 0 {
			text := "it loses ." + unchecked.Few(lost) + ", for which its CRD no longer has a place"
			risks = append(risks, Risk{Classes: []RiskClass{DataLossRisk}, Target: api.RefTo(object), Text: text})
		}
	}
	return risks
}

// structuralOf returns nil for a version that the CRD lacks.
func structuralOf(crd api.Object, version string) *structuralschema.Structural {
	for _, v := range jsonvalue.ListAt(crd, "spec", "versions") {
		if jsonvalue.At(v, "name") != version {
			continue
		}
		var external apiextensionsv1.JSONSchemaProps
		var internal apiextensions.JSONSchemaProps
		// A server has accepted the CRD, so it converts.
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(jsonvalue.MapAt(v, "schema", "openAPIV3Schema"),
			&external)
		_ = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&external, &internal, nil)
		structural, _ := structuralschema.NewStructural(&internal)
		return structural
	}
	return nil
}

// isNarrower reports whether some value may lose a field, so that the objects are worth reading.
func isNarrower(old, current *structuralschema.Structural) bool {
	if old == nil {
		return false
	}
	if current == nil || old.XPreserveUnknownFields && !reflect.DeepEqual(old, current) {
		return true
	}
	for name, field := range old.Properties {
		if kept, has := current.Properties[name]; !has || isNarrower(&field, &kept) {
			return true
		}
	}
	if values := old.AdditionalProperties; values != nil {
		return current.AdditionalProperties == nil ||
			isNarrower(values.Structural, current.AdditionalProperties.Structural)
	}
	return isNarrower(old.Items, current.Items)
}
