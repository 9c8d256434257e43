// Package helmrelease reads the records that Helm keeps of a release, in Secrets.
package helmrelease

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
)

// secretType marks a record.
const secretType = "helm.sh/release.v1"

// largest bounds a record once it is unpacked.
const largest = 256 << 20

// A Record is what a plan needs of one revision. Its keys are Helm's.
type Record struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	Info    struct {
		Status string `json:"status"`
	} `json:"info"`
	Manifest    string `json:"manifest"`
	ApplyMethod string `json:"apply_method,omitempty"`
}

// ServerSide reports a revision that was applied server-side.
func (r *Record) ServerSide() bool { return r.ApplyMethod == "ssa" }

// Selector finds the Secrets of a release.
func Selector(release string) string { return "owner=helm,name=" + release }

// SecretPrefix starts the names of a release's Secrets, which end in the revision.
func SecretPrefix(release string) string { return "sh.helm.release.v1." + release + ".v" }

// IsRecord reports a Secret that holds a record.
func IsRecord(secret map[string]any) bool {
	return secret["kind"] == "Secret" && secret["type"] == secretType
}

// Decode unpacks a Secret.
func Decode(secret map[string]any) (*Record, error) {
	text := strings.NewReader(jsonvalue.TextAt(secret, "data", "release"))
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, base64.NewDecoder(base64.StdEncoding, text)))
	record := &Record{}
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unzipped, largest)).Decode(record)
	}
	if err != nil {
		return nil, fmt.Errorf("the Secret %q is not a record of Helm's: %w", jsonvalue.TextAt(secret, "metadata", "name"), err)
	}
	return record, nil
}

// Objects returns what a revision applied.
func (r *Record) Objects() ([]map[string]any, error) {
	objects, err := manifest.Parse([]byte(r.Manifest))
	if err != nil {
		return nil, fmt.Errorf("the manifest of revision %d of the release %s: %w", r.Version, r.Name, err)
	}
	return objects, nil
}

// Redact returns a Secret with no more than a Record in it, whose manifest has passed through
// redact. The chart, its values, its notes and its hooks go, since any may hold a password.
func Redact(secret map[string]any, redact func(map[string]any) map[string]any) (map[string]any, error) {
	record, err := Decode(secret)
	if err != nil {
		return nil, err
	}
	objects, err := record.Objects()
	if err != nil {
		return nil, err
	}
	for i := range objects {
		objects[i] = redact(objects[i])
	}
	text, err := manifest.Marshal(objects...)
	record.Manifest = string(text)
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	err = errors.Join(err, json.NewEncoder(writer).Encode(record), writer.Close())
	encode := base64.StdEncoding.EncodeToString
	return jsonvalue.With(secret, map[string]any{"release": encode([]byte(encode(zipped.Bytes())))}, "data"), err
}

// History is the revisions of a release, in any order.
type History []*Record

// Last returns the latest revision, or nil.
func (h History) Last() *Record {
	if len(h) == 0 {
		return nil
	}
	return slices.MaxFunc(h, func(a, b *Record) int { return a.Version - b.Version })
}

// Current returns the revision that helm upgrade --install compares with, or nil if it installs.
// The error is Helm's refusal to start.
func (h History) Current() (*Record, error) {
	last := h.Last()
	if last == nil || last.Info.Status == "uninstalled" {
		return nil, nil
	}
	if strings.HasPrefix(last.Info.Status, "pending-") {
		return nil, fmt.Errorf("revision %d is %s, so Helm refuses to start another operation", last.Version, last.Info.Status)
	}
	if deployed := slices.DeleteFunc(slices.Clone(h), func(r *Record) bool { return r.Info.Status != "deployed" }).Last(); deployed != nil {
		return deployed, nil
	}
	if last.Info.Status != "failed" && last.Info.Status != "superseded" {
		return nil, fmt.Errorf("revision %d is %s and none is deployed, so Helm refuses to upgrade", last.Version, last.Info.Status)
	}
	return last, nil
}
