// Package helmrelease reads the records that Helm keeps of a release, in Secrets or in ConfigMaps.
package helmrelease

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
)

// MaxRecordSize bounds a record once it is unpacked. Packed, a record fits in an object of 1 MiB.
const MaxRecordSize = 64 << 20

// ErrTooLarge is wrapped by the error for a record past MaxRecordSize.
var ErrTooLarge = fmt.Errorf("unpacked, it is larger than the limit of %d MiB", MaxRecordSize>>20)

const (
	secretType = "helm.sh/release.v1"
	namePrefix = "sh.helm.release.v1."
	// dataKey is where an object has its record.
	dataKey = "release"
)

// A Record is what a plan needs of one revision. Its keys are Helm's, but for the last.
type Record struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace,omitempty"`
	Version   int    `json:"version"`
	Info      struct {
		Status      string `json:"status"`
		Description string `json:"description,omitempty"`
	} `json:"info"`
	Manifest    string `json:"manifest"`
	ApplyMethod string `json:"apply_method,omitempty"`

	Chart  *chart `json:"chart,omitempty"`
	Config values `json:"config,omitempty"`
	Hooks  []hook `json:"hooks,omitempty"`
	// DroppedHooks is set in a stripped record that had hooks for something other than an install or an upgrade.
	DroppedHooks bool `json:"ssa_sim_dropped_hooks,omitempty"`
}

type values map[string]json.RawMessage

type chart struct {
	Metadata struct {
		APIVersion string `json:"apiVersion,omitempty"`
		Name       string `json:"name,omitempty"`
		Version    string `json:"version,omitempty"`
		AppVersion string `json:"appVersion,omitempty"`
	} `json:"metadata"`
	Values    values     `json:"values,omitempty"`
	Templates []template `json:"templates,omitempty"`
}

type template struct {
	Data []byte `json:"data"`
}

type hook struct {
	Events   []string `json:"events"`
	Manifest string   `json:"manifest,omitempty"`
}

// ServerSide reports a revision that was applied server-side.
func (r *Record) ServerSide() bool { return r.ApplyMethod == "ssa" }

// Objects returns what a revision applied.
func (r *Record) Objects() ([]map[string]any, error) {
	objects, err := manifest.Parse([]byte(r.Manifest))
	if err != nil {
		return nil, fmt.Errorf("the manifest of revision %d of the release %s: %w", r.Version, r.Name, err)
	}
	return objects, nil
}

// Refs names the objects of a revision, as its manifest does.
func (r *Record) Refs() (refs []api.Ref, err error) {
	objects, err := r.Objects()
	for _, object := range objects {
		refs = append(refs, api.RefTo(object))
	}
	return refs, err
}

// WithHooks returns a record whose manifest has the hooks too.
func (r *Record) WithHooks() *Record {
	whole := *r
	for _, h := range r.Hooks {
		whole.Manifest += "\n---\n" + h.Manifest
	}
	return &whole
}

var randomFunction = regexp.MustCompile(
	`\{\{[^}]*\b(?:rand[A-Z]\w+|uuidv4|now|shuffle|htpasswd|bcrypt|encryptAES|gen(?:CA|PrivateKey|\w*Cert)\w*)\b`)

// IsRandom reports a chart that calls a function whose value differs each time. A record lacks the subcharts.
func (r *Record) IsRandom() bool {
	isRandom := func(t template) bool { return randomFunction.Match(t.Data) }
	return r.Chart != nil && slices.ContainsFunc(r.Chart.Templates, isRandom)
}

// PolicyAnnotation tells Helm to keep an object.
const PolicyAnnotation = "helm.sh/resource-policy"

// IsKept reports an object that Helm does not delete.
func IsKept(object map[string]any) bool {
	return jsonvalue.At(object, "metadata", "annotations", PolicyAnnotation) == "keep"
}

// Selector finds the records of a release.
func Selector(release string) string { return "owner=helm,name=" + release }

// KindFor returns the kind in which a value of HELM_DRIVER keeps records, and false if they are not in the cluster.
func KindFor(driver string) (kind string, inCluster bool) {
	switch driver {
	case "", "secret", "secrets":
		return "Secret", true
	case "configmap", "configmaps":
		return "ConfigMap", true
	}
	return "", false
}

// NamePrefix starts the names of a release's records, which end in the revision.
func NamePrefix(release string) string { return namePrefix + release + ".v" }

// IsRecordName reports whether an object of this kind and name holds a record.
func IsRecordName(kind, name string) bool {
	return (kind == "Secret" || kind == "ConfigMap") && strings.HasPrefix(name, namePrefix)
}

// IsRecord reports an object that holds a record, under Helm's name for it or as a renamed copy.
func IsRecord(object map[string]any) bool {
	kind := jsonvalue.TextAt(object, "kind")
	if object["apiVersion"] != "v1" || kind != "Secret" && kind != "ConfigMap" {
		return false
	}
	if IsRecordName(kind, jsonvalue.TextAt(object, "metadata", "name")) || object["type"] == secretType {
		return true
	}
	labels := jsonvalue.MapAt(object, "metadata", "labels")
	ownedByHelm := labels["owner"] == "helm" || labels["OWNER"] == "TILLER" // Tiller was Helm 2's server.
	return ownedByHelm && jsonvalue.At(object, "data", dataKey) != nil
}

// Decode unpacks the record of an object.
func Decode(object map[string]any) (*Record, error) {
	record := &Record{}
	text, err := unpack(object)
	if err == nil {
		err = json.Unmarshal(text, record)
	}
	if err != nil {
		name := jsonvalue.TextAt(object, "metadata", "name")
		return nil, fmt.Errorf("the Helm record in the %s %q cannot be read: %w", object["kind"], name, err)
	}
	return record, nil
}

func unpack(object map[string]any) ([]byte, error) {
	packed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(jsonvalue.TextAt(object, "data", dataKey)))
	if object["kind"] == "Secret" {
		packed = base64.NewDecoder(base64.StdEncoding, packed)
	}
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(unzipped, MaxRecordSize+1))
	if len(text) > MaxRecordSize {
		return nil, ErrTooLarge
	}
	return text, err
}

// Pack returns a record as Helm stores it in a ConfigMap. A Secret has the base64 of that.
func (r *Record) Pack() string {
	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // The level is valid.
	_ = json.NewEncoder(writer).Encode(r)                           // A buffer takes every write.
	_ = writer.Close()
	return base64.StdEncoding.EncodeToString(zipped.Bytes())
}

// WithRecord returns an object with a record in place of all its data.
func WithRecord(object map[string]any, record *Record) map[string]any {
	packed := record.Pack()
	if object["kind"] == "Secret" {
		packed = base64.StdEncoding.EncodeToString([]byte(packed))
	}
	return jsonvalue.With(object, map[string]any{dataKey: packed}, "data")
}

// Ref names a release as a whole, which is no object of the cluster.
func Ref(namespace, name string) api.Ref {
	return api.Ref{APIVersion: "helm.sh/v1", Kind: "Release", Namespace: namespace, Name: name}
}
