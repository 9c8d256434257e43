package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	sigsjson "sigs.k8s.io/json"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
	"github.com/ssa-sim/ssa-sim/sim/internal/jsoncodec"
)

// maxBodySize is a real server's limit.
const maxBodySize = 3 << 20

// request returns the write that the call asks for.
func (c *call) request() (request sim.Request, err error) {
	mediaType, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")) // body refuses what it does not know.
	client, _, _ := strings.Cut(c.r.UserAgent(), "/")
	request = sim.Request{
		Verb:        c.verb(mediaType),
		Object:      api.Wrap(api.NewRef(c.kind, c.namespace, c.info.Name).Stub()),
		Subresource: c.info.Subresource,
		PatchType:   types.PatchType(mediaType),
		Manager:     cmp.Or(c.r.URL.Query().Get("fieldManager"), fmt.Sprintf("%.128s", client)),
		User:        userOf(c.r),
	}
	if request.Verb == "" || !c.isAtItsURL() {
		return request, methodNotAllowed(c.r)
	}
	request.Body, err = c.body(mediaType, request.Verb)
	switch {
	case err != nil:
	case request.Verb == sim.Delete:
		err = c.readDeleteOptions(&request)
	default:
		request.Decoded = decoded(request.Body)
		err = c.readWriteOptions(&request)
	}
	return request, err
}

// decoded returns nil for a body that is no object or has duplicate keys, which the simulator judges.
func decoded(body []byte) *unstructured.Unstructured {
	var object api.Object
	duplicates, err := sigsjson.UnmarshalStrict(body, &object, sigsjson.DisallowDuplicateFields)
	if err != nil || duplicates != nil {
		return nil
	}
	return api.Wrap(object)
}

// verb returns "" for a method that is no write.
func (c *call) verb(mediaType string) sim.Verb {
	switch c.info.Verb {
	case "create":
		if !slices.Contains(c.resource.Verbs, "patch") {
			return sim.Review
		}
		return sim.Create
	case "update":
		return sim.Update
	case "patch":
		if types.PatchType(mediaType) == types.ApplyYAMLPatchType {
			return sim.Apply
		}
		return sim.Patch
	case "delete", "deletecollection":
		return sim.Delete
	}
	return ""
}

// isAtItsURL reports a write that names a collection if its verb takes one, and otherwise an object.
func (c *call) isAtItsURL() bool {
	if c.resource.Namespaced && c.namespace == "" {
		return false
	}
	takesCollection := c.info.Verb == "create" && c.info.Subresource == "" || c.info.Verb == "deletecollection"
	if takesCollection {
		return c.isCollection() && slices.Contains(c.resource.Verbs, c.info.Verb)
	}
	return !c.isCollection()
}

// readWriteOptions takes those of a patch, which has all that a create or an update has.
func (c *call) readWriteOptions(request *sim.Request) error {
	var options metav1.PatchOptions
	if err := c.readQuery(&options); err != nil {
		return err
	}
	request.DryRun = len(options.DryRun) > 0
	request.FieldValidation = cmp.Or(options.FieldValidation, metav1.FieldValidationWarn)
	dryRunFaults := metavalidation.ValidateDryRun(field.NewPath("dryRun"), options.DryRun)
	switch c.info.Verb {
	case "create":
		return api.InvalidOptions("CreateOptions", dryRunFaults)
	case "update":
		return api.InvalidOptions("UpdateOptions", dryRunFaults)
	}
	request.Force = ptr.Deref(options.Force, false)
	return api.InvalidOptions("PatchOptions", metavalidation.ValidatePatchOptions(&options, request.PatchType))
}

// readDeleteOptions reads the query only if there is no body, as a server does.
func (c *call) readDeleteOptions(request *sim.Request) error {
	var options metav1.DeleteOptions
	if len(request.Body) == 0 {
		if err := c.readQuery(&options); err != nil {
			return err
		}
	} else if err := json.Unmarshal(request.Body, &options); err != nil {
		return apierrors.NewBadRequest("the body is not DeleteOptions: " + err.Error())
	}
	request.DryRun = len(options.DryRun) > 0
	request.GracePeriodSeconds = options.GracePeriodSeconds
	request.Preconditions = ptr.Deref(options.Preconditions, metav1.Preconditions{})
	request.PropagationPolicy = propagationOf(options)
	return api.InvalidOptions("DeleteOptions", metavalidation.ValidateDeleteOptions(&options))
}

func propagationOf(options metav1.DeleteOptions) metav1.DeletionPropagation {
	orphan := options.OrphanDependents //nolint:staticcheck // Old clients still send it.
	switch {
	case orphan == nil:
		return ptr.Deref(options.PropagationPolicy, "")
	case *orphan:
		return metav1.DeletePropagationOrphan
	}
	return metav1.DeletePropagationBackground
}

// body returns the request's body as JSON. It is not nil.
func (c *call) body(mediaType string, verb sim.Verb) ([]byte, error) {
	tooLarge := apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxBodySize))
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBodySize))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, tooLarge
	case err != nil || len(body) == 0:
	case verb == sim.Patch && mediaType != "": // The simulator knows the types of patch.
	case mediaType == runtime.ContentTypeJSON || mediaType == "" && verb != sim.Patch:
	case mediaType == runtime.ContentTypeYAML || verb == sim.Apply:
		if !jsoncodec.Valid(body) {
			body, err = manifest.YAMLToJSON(body)
		}
	case mediaType == runtime.ContentTypeProtobuf:
		body, err = protobufToJSON(body)
	default:
		return nil, unsupported(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType,
			"a body of type %q", mediaType)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("the body cannot be read: " + err.Error())
	}
	if len(body) > maxBodySize && mediaType != runtime.ContentTypeProtobuf { // Aliases can make it grow.
		return nil, tooLarge
	}
	return body, nil
}
