package handlers

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	apiadmission "k8s.io/apiserver/pkg/admission"
	apihandlers "k8s.io/apiserver/pkg/endpoints/handlers"
	"k8s.io/apiserver/pkg/endpoints/handlers/fieldmanager"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
)

func (c *call) dryRun() []string {
	if c.DryRun {
		return []string{metav1.DryRunAll}
	}
	return nil
}

// attributes describe the request to admission. old is nil for a creation, and object for a deletion.
func (c *call) attributes(operation apiadmission.Operation, object, old runtime.Object) apiadmission.Attributes {
	optionsType := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: kind}
	}
	var options runtime.Object
	switch operation {
	case apiadmission.Create:
		options = &metav1.CreateOptions{
			TypeMeta:        optionsType("CreateOptions"),
			DryRun:          c.dryRun(),
			FieldManager:    c.Manager,
			FieldValidation: c.FieldValidation,
		}
	case apiadmission.Update:
		options = &metav1.UpdateOptions{
			TypeMeta:        optionsType("UpdateOptions"),
			DryRun:          c.dryRun(),
			FieldManager:    c.Manager,
			FieldValidation: c.FieldValidation,
		}
	default:
		deletion := c.Deletion
		deletion.TypeMeta = optionsType("DeleteOptions")
		deletion.DryRun = c.dryRun()
		options = &deletion
	}
	return apiadmission.NewAttributesRecord(object, old, c.body.GVK(), c.namespace(), c.key.Name, c.kind.GVR(),
		c.Subresource, operation, options, c.DryRun, c.User)
}

// isReview reports a question about a user. Package server asks those for every
// request, so admission does not see them.
func (c *call) isReview() bool { return strings.HasSuffix(c.Kind.Kind, "Review") && !c.kind.IsStored() }

// mutate runs mutating admission. old is nil for a creation.
func (c *call) mutate(ctx context.Context, object, old runtime.Object) error {
	if c.isReview() {
		return nil
	}
	operation := apiadmission.Update
	if old == nil {
		operation = apiadmission.Create
	}
	if c.Verb == Create || c.Verb == Update {
		c.dedupeOwners(object, apihandlers.DuplicateOwnerReferencesWarningFormat)
	}
	if err := c.takeMutations(object); err != nil {
		return err
	}
	attributes := c.attributes(operation, object, old)
	if c.admission.MayMutateMetadata() {
		guarded := fieldmanager.NewManagedFieldsValidatingAdmissionController(
			&c.admission).(apiadmission.MutationInterface)
		if err := guarded.Admit(ctx, attributes, c.scheme()); err != nil {
			return err
		}
	} else if err := c.admission.Admit(ctx, attributes, c.scheme()); err != nil {
		return err
	}
	c.dedupeOwners(object, apihandlers.DuplicateOwnerReferencesAfterMutatingAdmissionWarningFormat)
	return nil
}

// scheme converts what the endpoint takes, and knows the other versions of the resource.
func (c *call) scheme() apiadmission.ObjectInterfaces {
	if c.endpoint.Body == nil {
		return c.kind.Scheme()
	}
	s := legacyscheme.Scheme
	return &apiadmission.RuntimeObjectInterfaces{
		ObjectCreater:            s,
		ObjectTyper:              s,
		ObjectDefaulter:          s,
		ObjectConvertor:          s,
		EquivalentResourceMapper: c.kind.Scheme().GetEquivalentResourceMapper(),
	}
}

func (c *call) validateCreation(ctx context.Context, object runtime.Object) error {
	if c.isReview() {
		return nil
	}
	if err := c.checkCRD(); err != nil {
		return err
	}
	c.admission.NameIsTaken = c.Subresource == "" && c.kind.IsStored() && c.transaction.Get(c.key) != nil
	return c.admission.Validate(ctx, c.attributes(apiadmission.Create, object, nil), c.scheme())
}

// updateValidation is nil if there is nothing to run, which saves the storage a copy of both objects. A Scale's
// storage takes no nil.
func (c *call) updateValidation() apirest.ValidateObjectUpdateFunc {
	if c.endpoint.Body == nil && !c.admission.Validates(c.attributes(apiadmission.Update, nil, nil)) {
		return nil
	}
	return func(ctx context.Context, object, old runtime.Object) error {
		return c.admission.Validate(ctx, c.attributes(apiadmission.Update, object, old), c.scheme())
	}
}

// dedupeOwners does what upstream's dedupOwnerReferencesAndAddWarning does.
func (c *call) dedupeOwners(object runtime.Object, warningFormat string) {
	named, ok := object.(metav1.Object)
	if !ok {
		return
	}
	var kept []metav1.OwnerReference
	var repeated []string
	seen := map[types.UID][]metav1.OwnerReference{}
	for _, owner := range named.GetOwnerReferences() {
		if slices.ContainsFunc(seen[owner.UID], func(other metav1.OwnerReference) bool {
			return reflect.DeepEqual(owner, other)
		}) {
			repeated = append(repeated, string(owner.UID))
		} else {
			kept = append(kept, owner)
			seen[owner.UID] = append(seen[owner.UID], owner)
		}
	}
	if repeated != nil {
		c.AddWarning("", fmt.Sprintf(warningFormat, strings.Join(repeated, ", ")))
		named.SetOwnerReferences(kept)
	}
}
