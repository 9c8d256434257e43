package sim

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/rules"
)

func meta(object rules.Object, name string) string { return jsonvalue.TextAt(object, "metadata", name) }

func withMeta(object rules.Object, name string, value any) rules.Object {
	if value == "" {
		value = nil
	}
	return jsonvalue.With(object, value, "metadata", name)
}

func timestamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// newUID depends only on the simulator's state and clock, so that runs can repeat.
func (s *Simulator) newUID(k key, now time.Time) string {
	return uuid.NewSHA1(uuid.Nil, fmt.Append(nil, k.GroupKind, k.NamespacedName, s.store.revision, now.UnixNano())).String()
}

func (c *call) stale(cause string) error {
	return apierrors.NewConflict(c.kind.GroupResource(), c.key.Name, errors.New(cause))
}

// place checks that an object is the one that the request names, and gives it its namespace.
func (c *call) place(object rules.Object) (rules.Object, error) {
	if namespace := meta(object, "namespace"); c.kind.Namespaced && namespace != "" && namespace != c.key.Namespace {
		return nil, badRequest("the namespace of the provided object does not match the namespace sent on the request")
	}
	if name := meta(object, "name"); c.Verb != Create && name != c.key.Name {
		return nil, badRequest("the name of the object (%s) does not match the name on the URL (%s)", name, c.key.Name)
	}
	return withMeta(object, "namespace", c.key.Namespace), nil
}

func (c *call) create(object rules.Object) (rules.Object, error) {
	object, err := c.place(object)
	if err != nil {
		return nil, err
	}
	if uid := meta(object, "uid"); uid != "" && c.Verb != Create {
		return nil, c.stale(fmt.Sprintf("uid mismatch: the provided object specified uid %s, and no existing object was found", uid))
	}
	c.key.Name = meta(object, "name")
	uid := c.newUID(c.key, c.now)
	if prefix := meta(object, "generateName"); c.key.Name == "" && prefix != "" {
		c.key.Name = fmt.Sprintf("%.58s%.5s", prefix, uid)
	}
	version := meta(object, "resourceVersion")
	for name, value := range (rules.Object{
		"name": c.key.Name, "uid": uid, "creationTimestamp": timestamp(c.now),
		"resourceVersion": nil, "selfLink": nil, "deletionTimestamp": nil, "deletionGracePeriodSeconds": nil,
	}) {
		object = withMeta(object, name, value)
	}
	stored, err := c.admit(nil, object)
	switch {
	case err != nil:
		return nil, err
	case version != "" && c.Verb == Create:
		return nil, errors.New("resourceVersion should not be set on objects to be created")
	case c.store.get(c.key) != nil:
		return nil, apierrors.NewAlreadyExists(c.kind.GroupResource(), c.key.Name)
	}
	c.result.Outcome = Created
	return c.save(stored)
}

func (c *call) update(object rules.Object) (rules.Object, error) {
	object, err := c.place(object)
	if err == nil {
		err = c.checkFreshness(object)
	}
	if err != nil {
		return nil, err
	}
	for name, always := range map[string]bool{
		"resourceVersion": true, "generation": true, "creationTimestamp": true, "selfLink": true,
		"deletionTimestamp": meta(c.live, "deletionTimestamp") != "", "uid": false, "deletionGracePeriodSeconds": false,
	} {
		if always || jsonvalue.At(object, "metadata", name) == nil {
			object = withMeta(object, name, jsonvalue.At(c.live, "metadata", name))
		}
	}
	stored, err := c.admit(c.live, object)
	if err != nil {
		return nil, err
	}
	result, err := c.kind.Read(stored)
	if err != nil {
		return nil, err
	}
	c.result.Outcome = Configured
	switch {
	case sameButForTimes(result, c.live):
		c.result.Outcome = Unchanged
		if sameButForTimes(stored, c.store.get(c.key)) {
			return c.live, nil
		}
	case meta(result, "deletionTimestamp") != "" && !heldUp(result):
		c.remove()
		return result, nil
	}
	return c.save(stored)
}

func (c *call) checkFreshness(object rules.Object) error {
	uid, version := meta(object, "uid"), meta(object, "resourceVersion")
	switch {
	case c.Verb == Update && uid != "" && uid != meta(c.live, "uid"):
		return c.stale(fmt.Sprintf("Precondition failed: UID in precondition: %s, UID in object meta: %s", uid, meta(c.live, "uid")))
	case version == "" && c.kind.NeedsVersion && c.Subresource != rules.Scale:
		return apierrors.NewInvalid(c.key.GroupKind, c.key.Name, field.ErrorList{field.Invalid(field.NewPath("metadata", "resourceVersion"), 0, "must be specified for an update")})
	case version != "" && version != meta(c.live, "resourceVersion"):
		return c.stale("the object has been modified; please apply your changes to the latest version and try again")
	}
	return nil
}

// admit returns the stored form of an object, if it is valid.
func (c *call) admit(old, object rules.Object) (rules.Object, error) {
	w := &rules.Write{Old: old, New: c.dedupeOwners(object), Sent: c.sent, Subresource: c.Subresource, Now: c.now, Others: func(yield func(rules.Object) bool) {
		for name, other := range c.store.objects[c.key.GroupKind] {
			if name != c.key.NamespacedName && !yield(other) {
				return
			}
		}
	}}
	errs := c.kind.Admit(w)
	c.result.Warnings = append(c.result.Warnings, w.Warnings...)
	ofMetadata, err := c.checkMetadata(w)
	if err != nil {
		return nil, err
	}
	if errs = append(ofMetadata, errs...); len(errs) > 0 {
		return nil, c.blameClaims(apierrors.NewInvalid(c.key.GroupKind, c.key.Name, errs), w.New)
	}
	return c.kind.Store(w.New)
}

func (c *call) checkMetadata(w *rules.Write) (field.ErrorList, error) {
	path := field.NewPath("metadata")
	metadata, err := rules.Metadata(w.New)
	if err != nil {
		return nil, err
	}
	if w.Old == nil {
		return apivalidation.ValidateObjectMeta(metadata, c.kind.Namespaced, c.kind.ValidName, path), nil
	}
	old, err := rules.Metadata(w.Old)
	if err != nil {
		return nil, err
	}
	return append(apivalidation.ValidateObjectMeta(metadata, c.kind.Namespaced, rules.AnyName, path), apivalidation.ValidateObjectMetaUpdate(metadata, old, path)...), nil
}

func (c *call) dedupeOwners(object rules.Object) rules.Object {
	var kept []any
	var repeated []string
	seen := map[string]any{}
	for _, owner := range jsonvalue.ListAt(object, "metadata", "ownerReferences") {
		if uid := jsonvalue.TextAt(owner, "uid"); jsonvalue.Equal(seen[uid], owner) {
			repeated = append(repeated, uid)
		} else {
			kept, seen[uid] = append(kept, owner), owner
		}
	}
	if repeated == nil {
		return object
	}
	c.result.Warnings = append(c.result.Warnings, ".metadata.ownerReferences contains duplicate entries; API server dedups owner references in 1.20+, "+
		"and may reject such requests as early as 1.24; please fix your requests; duplicate UID(s) observed: "+strings.Join(repeated, ", "))
	return withMeta(object, "ownerReferences", kept)
}

// save stores an object, unless the request is a dry run, and returns it as it is read back.
func (c *call) save(stored rules.Object) (rules.Object, error) {
	kinds, err := c.withDefinition(c.key, stored)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	if !c.DryRun {
		stored = c.store.stamped(stored)
	}
	result, err := c.kind.Read(stored)
	if err == nil && !c.DryRun {
		c.kinds = kinds
		c.store.put(c.key, stored)
	}
	return result, err
}

// sameButForTimes reports whether two objects differ at most in when their managers wrote.
func sameButForTimes(a, b rules.Object) bool {
	if !jsonvalue.Equal(rules.WithManagedFields(a, nil), rules.WithManagedFields(b, nil)) {
		return false
	}
	return fieldset.SameOwnership(a, b)
}
