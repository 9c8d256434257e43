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
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
)

// maxBodySize is a real server's limit.
const maxBodySize = 3 << 20

var verbs = map[string]sim.Verb{"create": sim.Create, "update": sim.Update, "patch": sim.Patch, "delete": sim.Delete, "deletecollection": sim.Delete}

func (c *call) write() error {
	request, err := c.request()
	if err != nil {
		return err
	}
	if err := c.requireCreate(request); err != nil {
		return err
	}
	result, err := c.do(request)
	if err != nil {
		return err
	}
	code := http.StatusOK
	if result.Outcome == sim.Created || request.Verb == sim.Create {
		code = http.StatusCreated
	}
	return c.respondWith(code, cmp.Or(result.Response, result.Object))
}

// requireCreate keeps a user who may only patch or update from creating.
func (c *call) requireCreate(request sim.Request) error {
	if request.Verb != sim.Apply && request.Verb != sim.Update || request.Subresource != "" {
		return nil
	}
	forbidden := c.require("create")
	if forbidden == nil {
		return nil
	}
	request.DryRun = true
	if _, err := c.sim.Get(c.kind, c.namespace, c.info.Name); !apierrors.IsNotFound(err) {
		return nil
	}
	if _, err := c.sim.DoContext(c.r.Context(), request); err != nil {
		return err
	}
	return forbidden
}

func (c *call) do(request sim.Request) (sim.Result, error) {
	result, err := c.sim.DoContext(c.r.Context(), request)
	if c.OnWrite != nil && request.Verb != sim.Review {
		c.OnWrite(request, result, err)
	}
	api.AddWarnings(c.w.Header(), result.Warnings...)
	return result, err
}

func (c *call) deleteCollection() error {
	request, err := c.request()
	if err != nil {
		return err
	}
	list, err := c.selected()
	if err != nil {
		return err
	}
	for i := range list.Items {
		request.Object = &list.Items[i]
		if _, err := c.do(request); err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	return c.respondWithList(list)
}

func (c *call) request() (request sim.Request, err error) {
	verb, isCollection := verbs[c.info.Verb], len(c.info.Parts) == 1
	takesCollection := verb == sim.Create && c.info.Subresource == "" || c.info.Verb == "deletecollection"
	if verb == "" || isCollection != takesCollection || isCollection && !slices.Contains(c.resource.Verbs, c.info.Verb) || c.resource.Namespaced && c.namespace == "" {
		return request, unsupported(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "%s of %s", c.r.Method, c.r.URL.Path)
	}
	mediaType, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")) // body refuses what it does not know.
	request = sim.Request{Verb: verb, Object: &unstructured.Unstructured{}, Subresource: c.info.Subresource, PatchType: types.PatchType(mediaType), User: userOf(c.r)}
	request.Object.SetGroupVersionKind(c.kind)
	request.Object.SetNamespace(c.namespace)
	request.Object.SetName(c.info.Name)
	switch {
	case verb == sim.Patch && request.PatchType == types.ApplyYAMLPatchType:
		request.Verb = sim.Apply
	case !slices.Contains(c.resource.Verbs, "patch"):
		request.Verb = sim.Review
	}
	if request.Body, err = c.body(mediaType, request.Verb); err != nil {
		return request, err
	}
	if verb == sim.Delete {
		err = c.readDeleteOptions(&request)
	} else {
		err = c.readWriteOptions(&request)
	}
	client, _, _ := strings.Cut(c.r.UserAgent(), "/")
	request.Manager = cmp.Or(c.r.URL.Query().Get("fieldManager"), fmt.Sprintf("%.128s", client))
	return request, err
}

func invalidOptions(kind string, errs field.ErrorList) error {
	if len(errs) == 0 {
		return nil
	}
	return apierrors.NewInvalid(schema.GroupKind{Group: metav1.GroupName, Kind: kind}, "", errs)
}

// readWriteOptions takes those of a patch, which has all that a create or an update has.
func (c *call) readWriteOptions(request *sim.Request) error {
	var options metav1.PatchOptions
	if err := c.options(&options); err != nil {
		return err
	}
	request.DryRun, request.FieldValidation = len(options.DryRun) > 0, cmp.Or(options.FieldValidation, metav1.FieldValidationWarn)
	if c.info.Verb != "patch" {
		return invalidOptions(map[string]string{"create": "CreateOptions", "update": "UpdateOptions"}[c.info.Verb], metavalidation.ValidateDryRun(field.NewPath("dryRun"), options.DryRun))
	}
	request.Force = ptr.Deref(options.Force, false)
	return invalidOptions("PatchOptions", metavalidation.ValidatePatchOptions(&options, request.PatchType))
}

// readDeleteOptions reads the query only if there is no body, as a server does.
func (c *call) readDeleteOptions(request *sim.Request) error {
	var options metav1.DeleteOptions
	if len(request.Body) == 0 {
		if err := c.options(&options); err != nil {
			return err
		}
	} else if err := json.Unmarshal(request.Body, &options); err != nil {
		return apierrors.NewBadRequest("the body is not DeleteOptions: " + err.Error())
	}
	request.DryRun, request.GracePeriodSeconds = len(options.DryRun) > 0, options.GracePeriodSeconds
	request.Preconditions, request.PropagationPolicy = ptr.Deref(options.Preconditions, metav1.Preconditions{}), ptr.Deref(options.PropagationPolicy, "")
	if orphan := options.OrphanDependents; orphan != nil { //nolint:staticcheck // Old clients still send it.
		request.PropagationPolicy = map[bool]metav1.DeletionPropagation{true: metav1.DeletePropagationOrphan, false: metav1.DeletePropagationBackground}[*orphan]
	}
	return invalidOptions("DeleteOptions", metavalidation.ValidateDeleteOptions(&options))
}

// body returns the request's body as JSON. It is not nil.
func (c *call) body(mediaType string, verb sim.Verb) ([]byte, error) {
	body, err := io.ReadAll(http.MaxBytesReader(c.w, c.r.Body, maxBodySize))
	if tooLarge := (*http.MaxBytesError)(nil); errors.As(err, &tooLarge) {
		return nil, apierrors.NewRequestEntityTooLargeError(fmt.Sprintf("limit is %d", maxBodySize))
	}
	switch {
	case err != nil || len(body) == 0 || verb == sim.Patch && mediaType != "":
	case mediaType == runtime.ContentTypeJSON || mediaType == "" && verb != sim.Patch:
	case mediaType == runtime.ContentTypeYAML || verb == sim.Apply:
		if !json.Valid(body) {
			body, err = manifest.YAMLToJSON(body)
		}
	case mediaType == runtime.ContentTypeProtobuf:
		body, err = protobufToJSON(body)
	default:
		return nil, unsupported(http.StatusUnsupportedMediaType, metav1.StatusReasonUnsupportedMediaType, "a body of type %q", mediaType)
	}
	if err != nil {
		return nil, apierrors.NewBadRequest("the body cannot be read: " + err.Error())
	}
	return body, nil
}

func protobufToJSON(body []byte) ([]byte, error) {
	decoded, kind, err := protobuf.NewSerializer(goTypes(), goTypes()).Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	decoded.GetObjectKind().SetGroupVersionKind(*kind)
	return json.Marshal(decoded)
}

// goTypes has every built-in kind that a client may send as protobuf.
var goTypes = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientscheme.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), apiregistrationv1.AddToScheme(scheme)))
	return scheme
})
