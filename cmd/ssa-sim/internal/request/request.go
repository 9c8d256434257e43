// Package request reads a request as an API server does, for the handlers that stand in front of one.
package request

import (
	"net/http"

	"k8s.io/apimachinery/pkg/util/sets"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
)

var factory = apirequest.RequestInfoFactory{
	APIPrefixes:          sets.NewString("api", "apis"),
	GrouplessAPIPrefixes: sets.NewString("api"),
}

// IsForResource is false for discovery, OpenAPI and health checks.
func IsForResource(r *http.Request) bool {
	info, err := factory.NewRequestInfo(r)
	return err == nil && info.IsResourceRequest
}

// IsWatch reports a request whose answer is a stream of changes.
func IsWatch(r *http.Request) bool {
	info, err := factory.NewRequestInfo(r)
	return err == nil && info.Verb == "watch"
}
