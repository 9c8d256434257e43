package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/heap"
	"github.com/ssa-sim/ssa-sim/cmd/ssa-sim/internal/report"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
	"github.com/ssa-sim/ssa-sim/internal/survey"
	"github.com/ssa-sim/ssa-sim/plan"
	"github.com/ssa-sim/ssa-sim/sim"
)

func newAudit() *cobra.Command {
	command := &cobra.Command{
		Use:   "audit [DUMP] [-n NAMESPACE | -A] [-l SELECTOR]",
		Short: "Find what is wrong with ownership, and the commands that mend it",
		Long: `Find edits by hand that no apply will remove, leftovers of client-side apply, fields
that two appliers share, objects near the cap of updaters, and managers in versions that
are no longer served. Without a dump, the current cluster is read.

Exit status: 0 whatever is found; 2 for a wrong call, or if something could not be read.`,
		Example: "  ssa-sim audit -n shop\n  ssa-sim audit dump.yaml -o json",
		Args:    cobra.MaximumNArgs(1),
	}
	connection, many, asJSON := addClusterFlags(command), addSelectionFlags(command), addOutputFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		selector, err := labels.Parse(many.selector)
		if err != nil {
			return fmt.Errorf("--selector: %w", err)
		}
		a := &auditor{out: report.Audit{Out: newPrinter(), AsJSON: asJSON()}, served: map[schema.GroupVersionKind]bool{}}
		if len(args) == 1 {
			err = a.auditDump(args[0], many.in(connection.namespace(), "").Namespace, selector)
		} else {
			err = a.auditCluster(command.Context(), connection, many)
		}
		return errors.Join(err, a.out.Close())
	}
	return command
}

type auditor struct {
	out report.Audit
	// served remembers the answers of serves.
	served map[schema.GroupVersionKind]bool
	serves func(schema.GroupVersionKind) bool
}

func (a *auditor) audit(object *unstructured.Unstructured) error {
	findings, err := plan.Audit(object, func(apiVersion string) bool {
		gvk := schema.FromAPIVersionAndKind(apiVersion, object.GetKind())
		if _, known := a.served[gvk]; !known {
			a.served[gvk] = a.serves(gvk)
		}
		return a.served[gvk]
	})
	for _, finding := range findings {
		a.out.Add(finding)
	}
	return err
}

func (a *auditor) auditCluster(ctx context.Context, connection *clusterFlags, many *selectionFlags) error {
	client, namespace, err := connection.connect()
	if err != nil {
		return err
	}
	var faults []error
	a.serves = func(gvk schema.GroupVersionKind) bool {
		served, err := client.Serves(ctx, gvk)
		faults = append(faults, err)
		return served || err != nil
	}
	for object, err := range client.Each(ctx, many.in(namespace, "")) {
		if err == nil {
			err = a.audit(object)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("not checked: %w", err))
		}
	}
	return errors.Join(faults...)
}

func (a *auditor) auditDump(file, namespace string, selector labels.Selector) error {
	heap.Limit(390 << 20) // With the program itself, that is under 500 MiB.
	documents, err := (&inputFlags{}).read(file)
	if err != nil {
		return err
	}
	simulator, err := simulatorLike(documents)
	if err != nil {
		return err
	}
	known := sets.New[schema.GroupKind]()
	for _, resource := range simulator.Resources() {
		known.Insert(schema.GroupKind{Group: resource.Group, Kind: resource.Kind})
	}
	a.serves = func(gvk schema.GroupVersionKind) bool {
		_, err := simulator.Type(gvk)
		if err != nil && !known.Has(gvk.GroupKind()) && strings.Contains(gvk.Group, ".") {
			warn(fmt.Sprintf("not checked: whether %s still has the version %s, since the dump lacks its CRD", gvk.Kind, gvk.Version))
			return true
		}
		return err == nil
	}
	tracked := len(documents) == 0
	for _, document := range documents {
		content, err := document.Object()
		object := &unstructured.Unstructured{Object: content}
		tracked = tracked || fieldset.ManagedFields(content) != nil || survey.Is(content)
		if err == nil && cmp.Or(namespace, object.GetNamespace()) == object.GetNamespace() && selector.Matches(labels.Set(object.GetLabels())) {
			err = a.audit(object)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", document.Place, err)
		}
	}
	if !tracked {
		return fmt.Errorf("%s: the objects have %w", file, plan.ErrNoOwners)
	}
	return nil
}

// simulatorLike returns a simulator with the version and the CRDs of a dump.
func simulatorLike(documents []manifest.Document) (*sim.Simulator, error) {
	var options sim.Options
	for _, document := range documents {
		if !bytes.Contains(document.JSON, []byte(`"CustomResourceDefinition"`)) && !bytes.Contains(document.JSON, []byte(survey.APIVersion)) {
			continue
		}
		if object, _ := document.Object(); survey.Is(object) {
			options.KubernetesVersion = jsonvalue.TextAt(object, "kubernetesVersion")
		} else if mergeschema.IsCRD(object) && loadable(document) {
			options.Schemas = append(options.Schemas, document.JSON)
		}
	}
	return sim.New(options)
}
