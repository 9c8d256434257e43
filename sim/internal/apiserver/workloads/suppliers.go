package workloads

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// suppliers are what the run has started or written that may make Secrets, ConfigMaps or PersistentVolumeClaims.
type suppliers struct {
	// job is the first Job that has run, or "".
	job string
	// operator is the first other workload that runs with an account of its own. mayCreate has the resources that the
	// run's roles allow to be created.
	operator  string
	mayCreate sets.Set[string]
	// mentions has, for each text in a custom resource, an Ingress or an annotation of a Service, that object.
	mentions map[string]string
	// names has the custom resources by name. An operator often names what it makes after them.
	names map[string]string
}

func (s suppliers) clone() suppliers {
	s.mayCreate = s.mayCreate.Clone()
	s.mentions = maps.Collect(maps.All(s.mentions))
	s.names = maps.Collect(maps.All(s.names))
	return s
}

// supplierOf names something outside the simulator that may make an object, or returns "".
func (c *Controllers) supplierOf(missing storage.Key) (supplier string) {
	c.locked(func(m *memory) {
		s := m.suppliers
		supplier = s.mentions[missing.Name]
		for end := len(missing.Name); supplier == "" && end > 0; end = strings.LastIndex(missing.Name[:end], "-") {
			supplier = s.names[missing.Name[:end]]
		}
		supplier = cmp.Or(supplier, s.job)
		if s.mayCreate.HasAny(missing.Resource.Resource, "*") {
			supplier = cmp.Or(supplier, s.operator)
		}
	})
	return supplier
}

// noticeRun takes a workload of which a Pod has started.
func (c *Controllers) noticeRun(root *storage.Record, spec *corev1.PodSpec) {
	name := api.RefTo(root.Content).String()
	isNews := false
	c.locked(func(m *memory) {
		s := &m.suppliers
		switch {
		case spec.RestartPolicy != corev1.RestartPolicyAlways && s.job == "":
			s.job = name
			isNews = true
		case accountOf("", spec).Name != "default" && s.operator == "":
			s.operator = name
			isNews = true
		}
	})
	if isNews {
		c.retry(func(o obstacle) bool { return o.need != nil })
	}
}

// noticeSupplier takes an object that the run has written or read.
func (c *Controllers) noticeSupplier(record *storage.Record) {
	ref := api.RefTo(record.Content)
	isCustom := c.server.Kinds().Definition(ref.GroupKind()) != nil
	var naming any
	switch {
	case isCustom || ref.Kind == "Ingress" && jsonvalue.At(record.Content, "metadata", "annotations") != nil:
		naming = record.Content["spec"]
	case record.Key.Resource == services:
		naming = jsonvalue.At(record.Content, "metadata", "annotations",
			"service.beta.openshift.io/serving-cert-secret-name")
	case ref.Kind != "Role" && ref.Kind != "ClusterRole":
		return
	}
	c.locked(func(m *memory) {
		if isCustom {
			m.suppliers.names[ref.Name] = "the controller of " + ref.String()
		}
		eachText(naming, func(text string) { m.suppliers.mentions[text] = "the controller of " + ref.String() })
		for _, rule := range jsonvalue.ListAt(record.Content, "rules") {
			verbs := jsonvalue.ListAt(rule, "verbs")
			if slices.Contains(verbs, "create") || slices.Contains(verbs, "*") {
				eachText(jsonvalue.At(rule, "resources"), func(text string) { m.suppliers.mayCreate.Insert(text) })
			}
		}
	})
	c.retry(func(o obstacle) bool { return o.need != nil })
}

func eachText(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case []any:
		for _, item := range value {
			eachText(item, visit)
		}
	case api.Object:
		for _, field := range value {
			eachText(field, visit)
		}
	}
}
