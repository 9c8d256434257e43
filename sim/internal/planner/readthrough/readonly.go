package readthrough

import (
	"fmt"
	"net/http"
	"net/url"
	"path"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/ssa-sim/ssa-sim/sim/internal/apihttp"
)

// ReadOnly returns a configuration whose clients can send nothing but plain reads.
func ReadOnly(config *rest.Config) (*rest.Config, error) {
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return readOnly{next: next, prefix: strings.TrimSuffix(base.Path, "/")}
	})
	return config, nil
}

type readOnly struct {
	next http.RoundTripper
	// prefix is the path under which the server has its API.
	prefix string
}

// RoundTrip also refuses subresources, since exec, attach, proxy and portforward can be reached by a GET.
func (t readOnly) RoundTrip(r *http.Request) (*http.Response, error) {
	cleaned := &url.URL{Path: strings.TrimPrefix(path.Clean(r.URL.Path), t.prefix)}
	info, err := apihttp.RequestInfo(&http.Request{Method: r.Method, URL: cleaned})
	isRead := err == nil && (info.Verb == "get" || info.Verb == "list") && info.Subresource == ""
	if !isRead || r.Method != http.MethodGet || r.Header.Get("Upgrade") != "" {
		return nil, fmt.Errorf("a plan only reads, and does not send %s %s", r.Method, r.URL.Path)
	}
	return t.next.RoundTrip(r)
}
