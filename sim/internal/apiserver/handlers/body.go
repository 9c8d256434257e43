package handlers

import (
	"errors"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	apirest "k8s.io/apiserver/pkg/registry/rest"
	sigsjson "sigs.k8s.io/json"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/merge"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/registry"
)

// content returns the request's body, and its duplicate keys.
func (c *call) content() (api.Object, []error, error) {
	if c.Body == nil {
		return c.Content, nil, nil
	}
	if c.Decoded != nil {
		return c.Decoded, nil, nil
	}
	return parse(c.Body)
}

func parse(body []byte) (object api.Object, duplicates []error, err error) {
	duplicates, err = sigsjson.UnmarshalStrict(body, &object, sigsjson.DisallowDuplicateFields)
	if err == nil && object == nil {
		err = errors.New("the body is null, not an object")
	}
	return object, duplicates, err
}

// A decoded object is the whole of what a create, update or patch wants.
type decoded struct {
	// object is for the storage, and content is the same for the field manager.
	object  runtime.Object
	content api.Object
}

func (c *call) decodeBody() (decoded, error) {
	body, duplicates, err := c.content()
	var d decoded
	if err == nil {
		d, err = c.decode(body, duplicates)
	}
	if err != nil {
		return d, badRequest("%s in version %q cannot be handled as a %[1]s: %[3]v", c.body.Resource.Kind,
			c.body.Resource.Version, err)
	}
	return d, nil
}

// decode gives a body its defaults, and judges its unknown and duplicate fields.
func (c *call) decode(body api.Object, strict []error) (d decoded, err error) {
	body = maps.Clone(body)
	for _, field := range [][2]string{{"apiVersion", c.body.Type.APIVersion()}, {"kind", c.body.Resource.Kind}} {
		if got := body[field[0]]; got != nil && got != "" && got != field[1] {
			return d, fmt.Errorf("%s is %v, but the request is for %s", field[0], got, field[1])
		}
		body[field[0]] = field[1]
	}
	if err := checkManagedFields(body); err != nil {
		return d, err
	}
	c.sent = body
	var unknown []string
	d.object, d.content, unknown, err = c.body.Decode(fieldset.WithManagedFields(body, nil))
	if err != nil {
		return d, err
	}
	for _, path := range unknown {
		strict = append(strict, fmt.Errorf("unknown field %q", path))
	}
	if len(strict) > 0 && c.FieldValidation == metav1.FieldValidationStrict {
		return d, runtime.NewStrictDecodingError(strict)
	}
	for i := 0; i < len(strict) && c.FieldValidation == metav1.FieldValidationWarn; i++ {
		c.AddWarning("", strict[i].Error())
	}
	d.content = jsonvalue.With(d.content, fieldset.ManagedFields(body), "metadata", "managedFields")
	return d, nil
}

// checkManagedFields refuses only what does not fit their Go type. The field
// manager passes over entries that are malformed in other ways.
func checkManagedFields(body api.Object) error {
	if _, err := fieldset.EntriesOf(body); err == nil {
		return nil
	}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(api.Object{
		"managedFields": fieldset.ManagedFields(body),
	}, &metav1.ObjectMeta{})
	if err != nil {
		return fmt.Errorf("metadata.managedFields: %w", err)
	}
	return nil
}

// place checks that an object is the one that the request names, and gives it its namespace.
func (c *call) place(object runtime.Object) error {
	named, ok := object.(metav1.Object)
	if !ok {
		return nil
	}
	if err := apirest.EnsureObjectNamespaceMatchesRequestNamespace(c.key.Namespace, named); err != nil {
		return err
	}
	if c.Verb != Create && named.GetName() != c.Name {
		return badRequest("the name of the object (%s) does not match the name on the URL (%s)", named.GetName(),
			c.Name)
	}
	return nil
}

func (c *call) mergeOptions() merge.Options {
	options := c.body.MergeOptions()
	options.Manager = c.Manager
	options.Force = c.Force
	options.Syntax = c.server.config.Admission.Syntax
	options.Now = c.now
	options.Subresource = c.Subresource
	options.ResetFields = c.endpoint.ResetFields
	return options
}

// recordUpdate gives the manager what it changed. A server does not let that fail a request, so the error is
// only for a conversion that the simulator cannot make.
func (c *call) recordUpdate(live api.Object, d decoded) error {
	sent := d.content
	if !c.server.config.Release.Quirks.AcceptsTrailingData {
		sent = withoutInvalidEntries(live, sent)
	}
	updated, err := c.mergeWith(merge.Update, live, sent)
	switch {
	case errors.Is(err, api.ErrConversionWebhook):
		return err
	case c.untracked:
	case err == nil:
		registry.SetManagedFields(&c.transaction.Fields, d.object, updated.Object)
	case !c.server.config.Release.Quirks.FailedUpdateWipesOwners:
		registry.SetManagedFields(&c.transaction.Fields, d.object, live)
	default:
		c.noteWipe(err)
	}
	return nil
}

// withoutInvalidEntries drops managedFields that the imported code cannot decode, so that the live ones count.
func withoutInvalidEntries(live, sent api.Object) api.Object {
	entries := fieldset.ManagedFields(sent)
	if jsonvalue.IsEmpty(entries) || jsonvalue.Equal(entries, fieldset.ManagedFields(live)) {
		return sent
	}
	isReset := jsonvalue.Equal(entries, []any{api.Object{}})
	if isReset || managedfields.ValidateManagedFields(api.Wrap(sent).GetManagedFields()) == nil {
		return sent
	}
	return fieldset.WithManagedFields(sent, nil)
}
