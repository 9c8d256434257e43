package transport

import (
	"bytes"
	"net/http"
	"regexp"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/ssa-sim/ssa-sim/escape"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/marker"
)

// largestBody is an API server's limit. A longer body, or one of unknown length, is a stream that is left alone.
const largestBody = 3 << 20

// prefixMarker finds an unescaped key in a body that is no JSON object: protobuf, or a JSON patch.
var prefixMarker = regexp.MustCompile(`(^|[^\w])(unset_k8s_io|k8s_io__value)`)

// warnOfStoredMarkers passes on a write that is no apply, and adds a warning if it has markers, which a server takes for data.
func (t *roundTripper) warnOfStoredMarkers(r *http.Request) (*http.Response, error) {
	if r.Method == http.MethodDelete || r.ContentLength <= 0 || r.ContentLength > largestBody || t.syntax.Mode == escape.Off {
		return t.next.RoundTrip(r)
	}
	r, body, err := withBodyRead(r)
	if err != nil {
		return nil, err
	}
	response, err := t.next.RoundTrip(r)
	if err == nil && bytes.Contains(body, inEveryMarker) && t.hasMarkers(body) {
		warning, _ := utilnet.NewWarningHeader(299, "-", "only a server-side apply reads markers: this request unsets nothing, and its markers are stored as data or dropped") // The text is valid.
		response.Header.Add("Warning", warning)
	}
	return response, err
}

func (t *roundTripper) hasMarkers(body []byte) bool {
	object, _, err := manifest.ParseBody(body)
	if err != nil {
		return prefixMarker.Match(body)
	}
	targets, _ := marker.Editor{Syntax: t.syntax}.List(object) // What is malformed, such as a CRD's property of that name, is no marker.
	return len(targets) > 0
}
