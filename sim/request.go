package sim

import (
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/handlers"
)

// Verb is a way to write.
type Verb = handlers.Verb

// The verbs.
const (
	// Apply is a server-side apply.
	Apply = handlers.Apply
	// Create is a POST.
	Create = handlers.Create
	// Update is a PUT. As on a server, some kinds need a resourceVersion.
	Update = handlers.Update
	// Patch is a merge patch, a strategic merge patch or a JSON patch.
	Patch = handlers.Patch
	// Delete is a DELETE. An object with finalizers stays until they are gone.
	Delete = handlers.Delete
	// Mutate merges as an admission policy does: markers are read, nothing
	// conflicts, and managedFields stay as they are.
	Mutate = handlers.Mutate
	// Review is a POST of a kind that is not stored, such as a SubjectAccessReview. The answer is the Response.
	Review Verb = "review"
)

// Request is one write.
type Request struct {
	Verb Verb
	// Object names the target by its apiVersion, kind and metadata. A namespaced
	// object without a namespace is in "default". Unless Body is set, Object is
	// the body too; for the scale subresource, just its spec.replicas is.
	Object *unstructured.Unstructured
	// Body is the request as JSON, for a JSON patch or to have duplicate keys judged.
	Body []byte
	// Decoded is Body as an object, for a caller who has decoded it and has found no duplicate keys. The simulator
	// may keep parts of it.
	Decoded *unstructured.Unstructured
	// PatchType is that of a Patch. It is a merge patch if empty.
	PatchType types.PatchType

	// Manager is the field manager, which an Apply must have.
	Manager string
	// Force makes an Apply take conflicting fields.
	Force bool
	// DryRun gives the result without storing it.
	DryRun bool
	// Subresource is "", or one that the kind has, such as "status", "scale" or, with a Body, "eviction".
	Subresource string
	// FieldValidation is "Strict" (also if empty), "Warn" or "Ignore".
	FieldValidation string
	// Preconditions are those of a Delete.
	Preconditions metav1.Preconditions
	// PropagationPolicy is that of a Delete. If empty it is Background or, with Options.Bootstrap, the kind's own.
	PropagationPolicy metav1.DeletionPropagation
	// GracePeriodSeconds is that of a Delete, or nil for the object's own.
	GracePeriodSeconds *int64
	// User is who asks, as admission sees it. Without a name it is admin, of the group system:masters.
	User authenticationv1.UserInfo
}

// Outcome says in a word how a request ended.
type Outcome string

// The outcomes.
const (
	Created    Outcome = "created"
	Configured Outcome = "configured"
	// Unchanged means that the object and its ownership are what they were, timestamps aside.
	Unchanged Outcome = "unchanged"
	Deleted   Outcome = "deleted"
	// Conflict means that other managers own what an apply would change.
	Conflict Outcome = "conflict"
	// Rejected is any other failure.
	Rejected Outcome = "rejected"

	// Only a plan has these. Replaced is for an object that is deleted and created again, and Unknown for one that
	// cannot be judged.
	Replaced Outcome = "replaced"
	Unknown  Outcome = "unknown"
)

// Failed reports whether the outcome comes with an error. That includes the unknown outcome of a plan.
func (o Outcome) Failed() bool { return o == Conflict || o == Rejected || o == Unknown }

// Result is the answer to a request, whether or not it failed.
type Result struct {
	Outcome Outcome
	// Object is the result with its managedFields; for the scale subresource, the
	// parent. It is nil after a failure, and after a Delete that nothing holds up.
	Object *unstructured.Unstructured
	// Response is what a server sends, if that is not Object: a Status, a Scale or a token, for example.
	Response *unstructured.Unstructured
	// Refused is what a request that failed had made of the object, before its defaults, if it got that far.
	Refused *unstructured.Unstructured
	// Previous is the object as the request found it, or nil.
	Previous *unstructured.Unstructured
	// Affected are the other objects that the controllers changed or deleted in answer, each as it was before.
	Affected []*unstructured.Unstructured
	// Warnings are those that a server sends.
	Warnings []string
	// Notes explain an answer that would surprise, such as a server's own bug, and say what admission did.
	Notes []Note
}

// A Note has a Kind, the Subject that it is about, and its Text.
type Note = api.Note

// A NoteKind says what a [Note] is about.
type NoteKind = api.NoteKind

// The kinds of [Note].
const (
	// Explanation is for an answer that would surprise. It has no subject.
	Explanation = api.Explanation
	// AdmissionChanged names a plugin, a policy or a webhook that changed the object.
	AdmissionChanged = api.AdmissionChanged
	// AdmissionRefused names the plugin that refused the request.
	AdmissionRefused = api.AdmissionRefused
	// WebhookNotCalled names a webhook that matches the request, and was not called.
	WebhookNotCalled = api.WebhookNotCalled
	// FinalizerRemoved names a finalizer that was removed in place of its controller. See [Options.Source].
	FinalizerRemoved = api.FinalizerRemoved
	// PodsNotFollowed names a workload that is taken to be ready, since what its Pods depend on could not be read.
	PodsNotFollowed = api.PodsNotFollowed
	// FieldDropped names a field that is not stored, as when its feature gate is off. See [Options.Source].
	FieldDropped = api.FieldDropped
	// PodSecurityUnknown names a namespace without a level, in which some default level would refuse a Pod. See
	// [Options.Source].
	PodSecurityUnknown = api.PodSecurityUnknown
	// AssumedReady names a custom resource that is taken to become ready. See [Options.Source].
	AssumedReady = api.AssumedReady
)
