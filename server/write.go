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
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/apimachinery/pkg/types"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/sim"
)

// maxBodySize is a real server's limit.
const maxBodySize = 3 << 20

var verbs = map[string]sim.Verb{http.MethodPost: sim.Create, http.MethodPut: sim.Update, http.MethodPatch: sim.Patch, http.MethodDelete: sim.Delete}

func (c *call) write() error {
	request, err := c.request()
	if err != nil {
		return err
	}
	result, err := c.sim.Do(request)
	if c.OnWrite != nil {
		c.OnWrite(request, result, err)
	}
	for _, warning := range result.Warnings {
		if header, err := utilnet.NewWarningHeader(299, "-", warning); err == nil { // A server drops those with control characters too.
			c.w.Header().Add("Warning", header)
		}
	}
	switch {
	case err != nil:
		return err
	case result.Object == nil:
		details := &metav1.StatusDetails{Name: c.name, Group: c.kind.Group, Kind: c.kind.Kind, UID: result.Previous.GetUID()}
		respond(c.w, http.StatusOK, metav1.Status{TypeMeta: typeMeta("Status"), Status: metav1.StatusSuccess, Details: details})
	case result.Outcome == sim.Created:
		respond(c.w, http.StatusCreated, c.shown(result.Object))
	default:
		respond(c.w, http.StatusOK, c.shown(cmp.Or(result.Scale, result.Object)))
	}
	return nil
}

func (c *call) request() (request sim.Request, err error) {
	verb := verbs[c.r.Method]
	if verb == "" || (c.name == "") != (verb == sim.Create) || c.namespaced && c.namespace == "" {
		return request, unsupported(http.StatusMethodNotAllowed, metav1.StatusReasonMethodNotAllowed, "%s of %s", c.r.Method, c.r.URL.Path)
	}
	query := c.r.URL.Query()
	client, _, _ := strings.Cut(c.r.UserAgent(), "/")
	request = sim.Request{
		Verb: verb, Object: &unstructured.Unstructured{}, Subresource: c.subresource, Manager: query.Get("fieldManager"),
		Force: strings.EqualFold(query.Get("force"), "true"), FieldValidation: cmp.Or(query.Get("fieldValidation"), metav1.FieldValidationWarn),
	}
	request.Object.SetGroupVersionKind(c.kind)
	request.Object.SetNamespace(c.namespace)
	request.Object.SetName(c.name)
	mediaType, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")) // body refuses what it does not know.
	request.PatchType = types.PatchType(mediaType)
	if verb == sim.Patch && request.PatchType == types.ApplyYAMLPatchType {
		request.Verb = sim.Apply
	} else if request.Manager == "" {
		request.Manager = fmt.Sprintf("%.128s", client)
	}
	if request.Body, err = c.body(mediaType, request.Verb); err != nil {
		return request, err
	}
	options := metav1.DeleteOptions{DryRun: query["dryRun"], Preconditions: &request.Preconditions}
	if verb == sim.Delete && len(request.Body) > 0 {
		if err := json.Unmarshal(request.Body, &options); err != nil {
			return request, apierrors.NewBadRequest("the body is not DeleteOptions: " + err.Error())
		}
	}
	request.DryRun = len(options.DryRun) > 0
	if request.DryRun && !slices.Equal(options.DryRun, []string{metav1.DryRunAll}) {
		return request, unsupported(http.StatusUnprocessableEntity, metav1.StatusReasonInvalid, "dryRun %q: the only value is All", options.DryRun)
	}
	return request, nil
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
