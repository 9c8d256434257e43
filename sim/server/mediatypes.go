package server

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metascheme "k8s.io/apimachinery/pkg/apis/meta/internalversion/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apiserver/pkg/endpoints/handlers/negotiation"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/yaml"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/sim/internal/jsoncodec"
)

// metaCodecs write a Status for upstream's filters.
var metaCodecs = serializer.NewCodecFactory(metascheme.Scheme).WithoutConversion()

// goTypes has every kind that has a protobuf form.
var goTypes = sync.OnceValue(func() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	utilruntime.Must(apiregistrationv1.AddToScheme(scheme))
	utilruntime.Must(metav1.AddMetaToScheme(scheme))
	return scheme
})

// offered is a runtime.NegotiatedSerializer with some of the media types.
type offered struct {
	runtime.NegotiatedSerializer
	mediaTypes []string
}

func (o offered) SupportedMediaTypes() (supported []runtime.SerializerInfo) {
	for _, mediaType := range o.mediaTypes {
		info, _ := runtime.SerializerInfoForMediaType(o.NegotiatedSerializer.SupportedMediaTypes(), mediaType)
		supported = append(supported, info)
	}
	return supported
}

// negotiate prefers JSON wherever a client accepts it, since that is what the simulator holds.
func (c *call) negotiate() error {
	choose := func(mediaTypes ...string) (negotiation.MediaTypeOptions, runtime.SerializerInfo, error) {
		return negotiation.NegotiateOutputMediaType(c.r, offered{metaCodecs, mediaTypes}, forms{})
	}
	chosen, info, err := choose(runtime.ContentTypeJSON)
	switch {
	case err == nil:
	case goTypes().Recognizes(c.kind) || strings.Contains(c.r.Header.Get("Accept"), "as=PartialObjectMetadata"):
		chosen, info, err = choose(runtime.ContentTypeJSON, runtime.ContentTypeYAML, runtime.ContentTypeProtobuf)
	default:
		chosen, info, err = choose(runtime.ContentTypeJSON, runtime.ContentTypeYAML)
	}
	c.mediaType = info.MediaType
	if chosen.Convert != nil {
		c.form = strings.TrimSuffix(chosen.Convert.Kind, "List")
	}
	return err
}

// respond sends an object in the media type that was negotiated.
func (c *call) respond(code int, object api.Object) error {
	body, err := encode(object, c.mediaType)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", c.mediaType)
	c.w.WriteHeader(code)
	_, _ = c.w.Write(body) // A client that has gone cannot be told.
	return nil
}

func encode(object api.Object, mediaType string) ([]byte, error) {
	text, err := jsoncodec.Encode(object)
	switch {
	case err != nil:
		return nil, err
	case mediaType == runtime.ContentTypeYAML:
		return yaml.JSONToYAML(text)
	case mediaType == runtime.ContentTypeProtobuf:
		return jsonToProtobuf(api.RefTo(object).GVK(), text)
	}
	return append(text, '\n'), nil
}

func jsonToProtobuf(kind schema.GroupVersionKind, text []byte) ([]byte, error) {
	object, err := goTypes().New(kind)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, object); err != nil {
		return nil, err
	}
	return runtime.Encode(protobuf.NewSerializer(goTypes(), goTypes()), object)
}

func protobufToJSON(body []byte) ([]byte, error) {
	decoded, kind, err := protobuf.NewSerializer(goTypes(), goTypes()).Decode(body, nil, nil)
	if err != nil {
		return nil, err
	}
	decoded.GetObjectKind().SetGroupVersionKind(*kind)
	// Protobuf can carry entries that are no JSON. A server ignores managedFields that it cannot read.
	if object, ok := decoded.(metav1.Object); ok && slices.ContainsFunc(object.GetManagedFields(), isNotJSON) {
		object.SetManagedFields(nil)
	}
	return json.Marshal(decoded)
}

func isNotJSON(entry metav1.ManagedFieldsEntry) bool {
	_, err := json.Marshal(entry.FieldsV1)
	return err != nil
}
