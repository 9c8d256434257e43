package stock

import (
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
	"github.com/ssa-sim/ssa-sim/internal/shape"
)

// apiService returns the one built-in kind whose Go type is not in k8s.io/api.
func apiService(t *shape.Type) *rules.Kind {
	kind := rules.Plain(t)
	kind.Rules, kind.NeedsVersion = apiServiceRules{kind.Rules}, true
	kind.Empty = rules.Object{
		"apiVersion": t.APIVersion(), "kind": t.GVK().Kind, "metadata": rules.Object{}, "status": rules.Object{},
		"spec": rules.Object{"groupPriorityMinimum": int64(0), "versionPriority": int64(0)},
	}
	return kind
}

type apiServiceRules struct{ rules.Rules }

func (a apiServiceRules) Decode(body rules.Object) (rules.Object, []string, error) {
	object, unknown, err := a.Rules.Decode(body)
	return defaultAPIService(object), unknown, err
}

func (a apiServiceRules) Complete(merged rules.Object) (rules.Object, error) {
	object, err := a.Rules.Complete(merged)
	return defaultAPIService(object), err
}

func defaultAPIService(object rules.Object) rules.Object {
	for name, value := range jsonvalue.MapAt(object, "spec") {
		if value == nil || value == "" || value == false {
			object = jsonvalue.With(object, nil, "spec", name)
		}
	}
	if service := jsonvalue.MapAt(object, "spec", "service"); service != nil && service["port"] == nil {
		return jsonvalue.With(object, int64(443), "spec", "service", "port")
	}
	return object
}

func (a apiServiceRules) Admit(w *rules.Write) field.ErrorList {
	a.Rules.Admit(w)
	if w.Keep("metadata.generation"); w.New[rules.Status] == nil {
		w.New = jsonvalue.With(w.New, rules.Object{}, rules.Status)
	}
	if w.Old == nil && jsonvalue.At(w.New, "spec", "service") == nil {
		w.New = jsonvalue.With(w.New, []any{rules.Object{
			"type": "Available", "status": "True", "reason": "Local", "message": "Local APIServices are always available",
			"lastTransitionTime": w.Now.UTC().Format(time.RFC3339),
		}}, rules.Status, "conditions")
	}
	root, spec := place{review: &review{write: w}}, jsonvalue.MapAt(w.New, "spec")
	name := jsonvalue.TextAt(w.New, "metadata", "name")
	root.at("metadata.name").invalidIf(name != jsonvalue.TextAt(spec, "version")+"."+jsonvalue.TextAt(spec, "group"), name, "must be `spec.version+\".\"+spec.group`")
	for _, priority := range []string{"groupPriorityMinimum", "versionPriority"} {
		value, _ := spec[priority].(int64)
		root.at("spec").at(priority).invalidIf(value <= 0, value, "must be positive")
	}
	root.at("spec.insecureSkipTLSVerify").invalidIf(spec["insecureSkipTLSVerify"] == true && spec["caBundle"] != nil, true, "may not be true if caBundle is present")
	return root.errors
}
