package transport

import (
	"bytes"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	cbor "k8s.io/apimachinery/pkg/runtime/serializer/cbor/direct"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/kubeapi"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
)

func patchType(r *http.Request) types.PatchType {
	parsed, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // The server refuses a malformed one.
	return types.PatchType(parsed)
}

func isApply(r *http.Request) bool {
	return r.Method == http.MethodPatch &&
		(patchType(r) == types.ApplyYAMLPatchType || patchType(r) == types.ApplyCBORPatchType)
}

// mayHaveReservedKeys is a quick test. Every reserved or escaped key has "k8s_io", unless it is written with escapes.
func mayHaveReservedKeys(body []byte) bool {
	return slices.ContainsFunc([]string{"k8s_io", `\u`, `\U`, `\x`}, func(sign string) bool {
		return bytes.Contains(body, []byte(sign))
	})
}

// parse fails for a request that is left to the server, because the server will refuse it.
func (t *roundTripper) parse(r *http.Request, body []byte) (request protocol.Request, ok bool) {
	query := r.URL.Query()
	var options metav1.PatchOptions
	if metav1.Convert_url_Values_To_v1_PatchOptions(&query, &options, nil) != nil {
		return request, false
	}
	if len(metavalidation.ValidatePatchOptions(&options, patchType(r))) > 0 {
		return request, false
	}
	config, duplicates, err := decode(patchType(r), body)
	if err != nil || duplicates != nil && options.FieldValidation == metav1.FieldValidationStrict {
		return request, false
	}
	request = protocol.Request{
		Config:          config,
		Syntax:          t.options.Syntax,
		Manager:         options.FieldManager,
		FieldValidation: options.FieldValidation,
		Force:           ptr.Deref(options.Force, false),
		DryRun:          len(options.DryRun) > 0,
	}
	if t.options.Defaulter != nil {
		request.Default = t.options.Defaulter.Default
	}
	return request, true
}

func decode(patchType types.PatchType, body []byte) (config api.Object, duplicates []error, err error) {
	if patchType == types.ApplyCBORPatchType {
		err = cbor.Unmarshal(body, &config)
		return config, nil, err
	}
	return manifest.ParseBody(body)
}

// locate finds the object that a request is for, and completes the request with its name and subresource.
func (t *roundTripper) locate(r *http.Request, request *protocol.Request) (kubeapi.Object, error) {
	gvk := api.Wrap(request.Config).GroupVersionKind()
	// A proxy, such as Rancher, may put a prefix before the API's own path.
	prefix, rest, found := strings.Cut(r.URL.Path, kubeapi.GroupPath(gvk.GroupVersion())+"/")
	parts := strings.Split(strings.TrimSuffix(rest, "/"), "/")
	at := kubeapi.Address{Kind: gvk.Kind}
	if len(parts) >= 4 && parts[0] == "namespaces" {
		at.Namespace = parts[1]
		parts = parts[2:]
	}
	if len(parts) == 3 {
		request.Subresource = parts[2]
	}
	if !found || len(parts) < 2 || len(parts) > 3 || request.Subresource == "scale" {
		return kubeapi.Object{}, apierrors.NewBadRequest(fmt.Sprintf(
			"markers cannot be applied at %s, which does not serve a whole %s of %s",
			r.URL.Path, gvk.Kind, gvk.GroupVersion()))
	}
	base := &url.URL{Scheme: r.URL.Scheme, Host: r.URL.Host, Path: prefix}
	at.Server = kubeapi.NewServer(base, &http.Client{Transport: asCaller{t.next, r.Header}})
	at.Resource = gvk.GroupVersion().WithResource(parts[0])
	at.Name = parts[1]
	request.Resource = at.Resource.GroupResource()
	request.Name = at.Name
	return kubeapi.Object{Address: at, Schemas: t.schemas}, nil
}
