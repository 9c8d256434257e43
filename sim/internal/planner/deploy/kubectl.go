package deploy

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	kubectlutil "k8s.io/kubectl/pkg/util"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/managers"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/planner/deploy/internal/adoption"
)

// Kubectl returns kubectl apply --server-side.
func Kubectl() Tool { return kubectl{} }

type kubectl struct{ plain }

func (kubectl) Name() string { return "kubectl" }

func (kubectl) Manager() string { return managers.Kubectl }

func (kubectl) deploy(ctx context.Context, r *Run) error {
	if r.Options.Imitates {
		r.refuseNewKinds(ctx)
	}
	return r.applyAll(ctx)
}

func (kubectl) send(ctx context.Context, s *step) error {
	return s.applyAndMigrate(ctx, s.applyRequest())
}

// applyAndMigrate mirrors the server-side branch of kubectl's applyOneObject. After the apply, it adopts the fields
// of client-side apply and applies again, which deletes those that the manifest lacks.
func (s *step) applyAndMigrate(ctx context.Context, request sim.Request) error {
	if err := s.write(ctx, request); err != nil || request.DryRun || request.Subresource != "" {
		return err
	}
	first := s.report.Result
	applied := first.Object.Object
	if annotation(applied, corev1.LastAppliedConfigAnnotation) == "" || hasGone(applied) {
		return nil
	}
	if err := s.saveLastApplied(ctx, applied); err != nil {
		return err
	}
	migrated, err := s.adopt(ctx, adoption.Kubectl)
	if !migrated {
		return err
	}
	request.Object = api.Wrap(jsonvalue.With(s.config, nil, "metadata", "resourceVersion")) // The first apply met it.
	request.Preconditions.UID = new(first.Object.GetUID())
	err = s.write(ctx, request)
	before, _ := adoption.Kubectl(api.Unwrap(first.Previous), request.Manager)
	s.report.Result.Previous = api.Wrap(before)
	s.report.Result.Type = cmp.Or(s.report.Result.Type, first.Type)
	return err
}

// hasGone reports the answer to a write that removed a deleted object's last finalizer.
func hasGone(object api.Object) bool {
	return api.Metadata(object, "deletionTimestamp") != "" &&
		len(jsonvalue.ListAt(object, "metadata", "finalizers")) == 0
}

// saveLastApplied mirrors kubectl's saveLastApplyAnnotationIfNecessary. A server keeps the annotation up to date only
// for the manager named kubectl, so only that one keeps it.
func (s *step) saveLastApplied(ctx context.Context, applied api.Object) error {
	entries := fieldset.StoredEntries(applied)
	isApplied := slices.ContainsFunc(entries, func(e fieldset.Entry) bool {
		return e.Applied() && e.Fields.Has(adoption.LastApplied)
	})
	if s.run.Options.Manager != managers.Kubectl || isApplied {
		return nil
	}
	const key = corev1.LastAppliedConfigAnnotation
	config := withAnnotation(s.manifest.Ref.Stub(), key, annotation(applied, key))
	request := sim.Request{Verb: sim.Apply, Object: api.Wrap(config), Manager: managers.KubectlLastApplied}
	request.Preconditions.UID = new(api.Wrap(applied).GetUID())
	saved, err := s.writeBeside(ctx, request)
	if err == nil {
		s.report.Result.Object = api.Wrap(saved)
	}
	return err
}

// applyClientSide mirrors kubectl apply without --server-side: a three-way patch from the last-applied annotation.
func (s *step) applyClientSide(ctx context.Context, live api.Object) error {
	const key = corev1.LastAppliedConfigAnnotation
	annotated := api.Wrap(s.config).DeepCopy()
	if err := kubectlutil.CreateApplyAnnotation(annotated, unstructured.UnstructuredJSONScheme); err != nil {
		return badRequest("%s cannot record the manifest: %v", s.run.Tool.Name(), err)
	}
	s.config = annotated.Object
	if live == nil {
		return s.write(ctx, s.createRequest())
	}
	return s.patchClientSide(ctx, []byte(annotation(live, key)), live, true)
}

// patchClientSide sends the patch from an earlier manifest to the present one. A built-in kind gets a three-way
// strategic merge patch. Any other gets a merge patch, which takes the live object into account only if asked to.
func (s *step) patchClientSide(ctx context.Context, original []byte, live api.Object, threeWay bool) error {
	wanted, current := encode(s.config), encode(live)
	goType, unknown := clientscheme.Scheme.New(s.manifest.Ref.GVK())
	if s.manifest.Ref.IsCRD() {
		goType = &apiextensionsv1.CustomResourceDefinition{}
		unknown = nil
	}
	var patch []byte
	var err error
	patchType := types.MergePatchType
	switch {
	case unknown == nil:
		patchType = types.StrategicMergePatchType
		rules := strategicpatch.PatchMetaFromStruct{T: reflect.TypeOf(goType).Elem()}
		patch, err = strategicpatch.CreateThreeWayMergePatch(original, wanted, current, rules, true)
	case threeWay:
		patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(original, wanted, current)
	default:
		patch, err = jsonpatch.CreateMergePatch(original, wanted)
	}
	if err != nil {
		return badRequest("%s cannot make its patch: %v", s.run.Tool.Name(), err)
	}
	return s.write(ctx, s.patchRequest(patchType, patch))
}

// MigratedByKubectl returns an applied object with the fields of client-side apply adopted, as kubectl would go on
// to do, and their managers. There are none if kubectl would do no more.
func MigratedByKubectl(applied api.Object, manager string) (migrated api.Object, from []string) {
	return adoption.Kubectl(applied, manager)
}
