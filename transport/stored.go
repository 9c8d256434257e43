package transport

import (
	"net/http"
	"regexp"
	"strings"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/protocol"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/typed/builtin"
)

// largestBody is an API server's limit. A longer body, or one of unknown length, is a stream that is left alone.
const largestBody = 3 << 20

// prefixMarker finds an unescaped key in a body that is no JSON object: protobuf, or a JSON patch.
var prefixMarker = regexp.MustCompile(`(^|[^\w])(unset_k8s_io|k8s_io__value)`)

const storedAsData = "only a server-side apply reads markers: " +
	"this request unsets nothing, and its markers are stored as data or dropped"

// warnOfStoredMarkers passes on a write that is no apply. It adds a warning if the write has markers.
func (t *roundTripper) warnOfStoredMarkers(r *http.Request) (*http.Response, error) {
	hasObject := r.Method != http.MethodDelete && r.ContentLength > 0 && r.ContentLength <= largestBody
	if !hasObject || t.options.Syntax.Mode == escape.Off {
		return t.next.RoundTrip(r)
	}
	r, body, err := withBodyRead(r)
	if err != nil {
		return nil, err
	}
	response, err := t.next.RoundTrip(r)
	if err == nil && mayHaveReservedKeys(body) && t.hasMarkers(r, body) {
		api.AddWarnings(response.Header, storedAsData)
	}
	return response, err
}

func (t *roundTripper) hasMarkers(r *http.Request, body []byte) bool {
	object, _, err := manifest.ParseBody(body)
	if err != nil {
		return prefixMarker.Match(body)
	}
	_, err = builtin.Schemas().Type(api.RefTo(object).GVK())
	switch isCustom := err != nil; {
	case strings.HasSuffix(r.URL.Path, "/status"):
		object = api.Object{"status": object["status"]}
	case r.Method == http.MethodPut && isCustom: // An update writes back the markers that the resource stores.
		object = api.Object{"metadata": object["metadata"]}
	}
	// What is malformed, such as a CRD's property of that name, is no marker.
	targets, _ := marker.Editor{Syntax: t.options.Syntax}.List(object)
	return len(targets) > 0
}

// withSchemasAsData escapes the schemas of a CRD that declares markers as properties. No marker could be read there.
func withSchemasAsData(config api.Object, syntax escape.Syntax) api.Object {
	versions := api.Object{"versions": jsonvalue.At(config, "spec", "versions")}
	if !api.RefTo(config).IsCRD() || !protocol.HasMarkers(versions, syntax) {
		return config
	}
	return jsonvalue.With(config, syntax.Escape(versions)["versions"], "spec", "versions")
}
