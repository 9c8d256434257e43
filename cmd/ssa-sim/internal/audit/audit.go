// Package audit runs owners.Audit over a cluster or a dump, and finds out for it which versions are served.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ssa-sim/ssa-sim/cluster"
	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/dump"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/remedy"
	"github.com/ssa-sim/ssa-sim/internal/served"
	"github.com/ssa-sim/ssa-sim/owners"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/typed"
)

// A Finding is one of package owners, whose fixes have been tried. Those that did not work are left out.
type Finding struct {
	Object  api.Ref
	Finding owners.Finding
	// Tried is false if there was no fix to try, or if the object's kind could not be simulated.
	Tried bool
	// Effects are what the next apply would change, once the fixes are made.
	Effects []string
}

// An Auditor hands on what it finds, object by object.
type Auditor struct {
	Found func(Finding)
	// WantsFixes is asked before each finding, since trying its fixes takes far longer than finding it.
	// If they are not wanted, the finding comes without them.
	WantsFixes func(owners.Problem) bool
	// Warn is told of what could not be checked in a dump.
	Warn func(string)
}

// Cluster audits the selected objects of a cluster. The error joins those of all that could not be read.
func (a Auditor) Cluster(
	ctx context.Context, client *cluster.Client, simulator *sim.Simulator, selection cluster.Selection,
) error {
	var faults []error
	serves := remembering(func(gvk schema.GroupVersionKind) bool {
		isServed, err := client.Serves(ctx, gvk)
		faults = append(faults, err)
		return isServed || err != nil
	})
	for object, err := range client.Each(ctx, selection) {
		if err == nil {
			err = a.audit(ctx, object, simulator, serves)
		}
		if err != nil {
			faults = append(faults, fmt.Errorf("not checked: %w", err))
		}
	}
	return errors.Join(faults...)
}

// Dump audits the selected objects of a dump.
func (a Auditor) Dump(ctx context.Context, documents []manifest.Document, selection cluster.Selection) error {
	selector, err := labels.Parse(selection.Selector)
	if err != nil {
		return err
	}
	live, err := dump.New(documents)
	if err != nil {
		return err
	}
	simulator, err := simulatorLike(live)
	if err := cmp.Or(live.CheckOwners(), err); err != nil {
		return err
	}
	kinds := served.By(simulator)
	serves := remembering(func(gvk schema.GroupVersionKind) bool {
		isServed, known := kinds.Serves(gvk)
		if !known {
			a.Warn(fmt.Sprintf("not checked: whether %s still has the version %s, since the dump lacks its CRD",
				gvk.Kind, gvk.Version))
		}
		return isServed || !known
	})
	for _, e := range live.Entries {
		inNamespace := selection.Namespace == "" || selection.Namespace == e.Ref.Namespace
		if !inNamespace || !selector.Empty() && !selector.Matches(e.Labels()) {
			continue
		}
		if err := a.audit(ctx, api.Wrap(e.Object()), simulator, serves); err != nil {
			return fmt.Errorf("%s: %w", e.Document.Place, err)
		}
	}
	return nil
}

// simulatorLike returns a simulator with the version and the CRDs of a dump.
func simulatorLike(live *dump.Dump) (*sim.Simulator, error) {
	options := sim.Options{Syntax: escape.Syntax{Mode: escape.Off}, UnknownServiceRanges: true, ShareResults: true}
	if live.Survey != nil {
		options.KubernetesVersion = live.Survey.KubernetesVersion
	}
	for crd := range live.Select(api.CRDRef(""), labels.Everything()) {
		if _, err := typed.Load(crd.Document.JSON); err == nil {
			options.Schemas = append(options.Schemas, crd.Document.JSON)
		}
	}
	return sim.New(options)
}

// servesFunc reports whether a version of a kind is served.
type servesFunc func(schema.GroupVersionKind) bool

func remembering(serves servesFunc) servesFunc {
	answers := map[schema.GroupVersionKind]bool{}
	return func(gvk schema.GroupVersionKind) bool {
		if _, known := answers[gvk]; !known {
			answers[gvk] = serves(gvk)
		}
		return answers[gvk]
	}
}

func (a Auditor) audit(
	ctx context.Context, object *unstructured.Unstructured, simulator *sim.Simulator,
	serves servesFunc,
) error {
	findings, err := owners.Audit(object, owners.AuditOptions{Serves: func(apiVersion string) bool {
		return serves(schema.FromAPIVersionAndKind(apiVersion, object.GetKind()))
	}})
	for _, finding := range findings {
		if !a.WantsFixes(finding.Problem) {
			finding.Fixes = nil
		}
		a.Found(try(ctx, simulator, object.Object, finding))
	}
	return err
}

func try(ctx context.Context, simulator *sim.Simulator, object api.Object, found owners.Finding) Finding {
	f := Finding{Object: api.RefTo(object), Finding: found}
	if found.Fixes == nil {
		return f
	}
	if _, err := simulator.Type(f.Object.GVK()); err != nil {
		return f
	}
	var err error
	f.Effects, err = remedy.TryReassignments(ctx, simulator, object, found.Applier, found.Fixes)
	f.Tried = err == nil
	if err != nil && !errors.Is(err, api.ErrConversionWebhook) {
		f.Finding.Fixes = nil
	}
	return f
}
