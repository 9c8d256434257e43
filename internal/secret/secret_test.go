package secret_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/ssa-sim/ssa-sim/internal/fixture"
	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/secret"
)

const password = "hunter2"

func login() map[string]any {
	return fixture.Map(`{apiVersion: v1, kind: Secret, data: {password: aHVudGVyMg==}, stringData: {pin: "42"},
  metadata: {name: login, annotations: {meta.helm.sh/release-name: shop, note: was hunter2,
    kapp.k14s.io/original: '{"stringData": {"password": "hunter2"}}', objectset.rio.cattle.io/applied: H4sIAAAAAAAA}}}`)
}

func record(kind string) map[string]any {
	text, _ := manifest.Marshal(login(), fixture.ConfigMap("settings", "{mode: fast}").Object)
	holder := fixture.Map("{apiVersion: v1, kind: " + kind +
		", metadata: {name: sh.helm.release.v1.shop.v1, annotations: {backup: hunter2}}}")
	return helmrelease.WithRecord(holder, &helmrelease.Record{Name: "shop", Manifest: string(text)})
}

func TestMaskShowsOnlyHarmlessAnnotations(t *testing.T) {
	want := fixture.Map(`{apiVersion: v1, kind: Secret, data: {password: "***"}, stringData: {pin: "***"},
  metadata: {name: login, annotations: {meta.helm.sh/release-name: shop, note: "***",
    kapp.k14s.io/original: "***", objectset.rio.cattle.io/applied: "***"}}}`)
	original := login()
	assert.Equal(t, want, secret.Mask(original))
	assert.Equal(t, login(), original)
}

func TestMaskCoversHelmsRecordsAndMalformedSecrets(t *testing.T) {
	assert.Equal(t, map[string]any{"release": "***"}, secret.Mask(record("ConfigMap"))["data"])
	malformed := fixture.Map(`{apiVersion: core/v1, kind: Secret, data: hunter2, stringData: {a: {hunter2: null}},
  metadata: {annotations: {helm.sh/hook: [hunter2]}}}`)
	assert.NotContains(t, fmt.Sprint(secret.Mask(malformed)), password)
	settings := fixture.ConfigMap("settings", "{mode: fast}").Object
	assert.Equal(t, settings, secret.Mask(settings))
}

func TestMaskAgainstMarksWhatChanged(t *testing.T) {
	masked := secret.MaskAgainst(login(), jsonvalue.With(login(), "43", "stringData", "pin"), " (after)")
	assert.Equal(t, "*** (after)", jsonvalue.At(masked, "stringData", "pin"))
	assert.Equal(t, "***", jsonvalue.At(masked, "data", "password"))
}

func TestMayHoldValue(t *testing.T) {
	for _, path := range []string{
		".data", ".data.a.b", ".stringData.a", ".metadata.annotations", ".metadata.annotations.a",
	} {
		assert.True(t, secret.MayHoldValue(path), path)
	}
	for _, path := range []string{".type", ".metadata.labels.a", ".metadata.annotations.helm.sh/hook"} {
		assert.False(t, secret.MayHoldValue(path), path)
	}
	assert.Equal(t, map[string]any{"a": "***"}, secret.MaskValue(map[string]any{"a": []any{password}}))
}

func TestRedactReachesIntoHelmsRecords(t *testing.T) {
	for _, kind := range []string{"Secret", "ConfigMap"} {
		redacted, err := secret.Redact(record(kind))
		require.NoError(t, err)
		unpacked, err := helmrelease.Decode(redacted)
		require.NoError(t, err)
		for _, value := range []string{password, "aHVudGVyMg", "H4sIAAAAAAAA\n"} {
			assert.NotContains(t, fmt.Sprint(redacted["metadata"])+unpacked.Manifest, value)
		}
		assert.Contains(t, unpacked.Manifest, "mode: fast")
		assert.Contains(t, unpacked.Manifest, "release-name: shop")
	}
}

func TestARedactedSecretTakesTheManifestsValues(t *testing.T) {
	redacted, err := secret.Redact(login())
	require.NoError(t, err)
	config := fixture.Map(
		"{kind: Secret, stringData: {password: new, added: x}, metadata: {annotations: {note: text}}}")
	assumed, paths := secret.AssumeValues(redacted, config)
	assert.Equal(t, map[string]any{"password": "bmV3"}, assumed["data"])
	assert.Equal(t, "text", jsonvalue.At(assumed, "metadata", "annotations", "note"))
	assert.Len(t, paths.Paths(), 3)
}

func TestMaskTextFindsAValueInAnyUsualForm(t *testing.T) {
	object := fixture.Map(`{kind: Secret, data: {a: aHVudGVyMg==}, stringData: {b: "e", c: correct horse battery}}`)
	for text, want := range map[string]string{
		"weak: hunter2":              "weak: ***",
		"weak:xHUNTER2x":             "weak:x***x",
		"aHVudGVyMg== is weak":       "*** is weak",
		"68756e74657232":             "***",
		"starts with 'correct ho'":   "starts with '***'",
		"the letter e is too little": "the letter *** is too little",
	} {
		assert.Equal(t, want, secret.MaskText(text, object))
	}
}

func TestMaskErrorKeepsWhatIsNoValue(t *testing.T) {
	config := fixture.Map("{kind: Secret, stringData: {p: {hunter2: null}, q: invalid}}")
	for message, want := range map[string]string{
		"failed (a; /v1): .stringData.p: expected string, got map[hunter2:<nil>]": "expected string, got a map",
		`webhook "invalid" denied the request: invalid is weak`: `"invalid" denied the request: ` +
			`*** is weak`,
		`failed calling webhook: body "invalid"`: `body "***"`,
	} {
		masked := secret.MaskError(errors.New(message), config)
		assert.ErrorContains(t, masked, want)
		assert.NotContains(t, masked.Error(), password)
	}
	refusal := apierrors.NewInvalid(schema.GroupKind{Kind: "Secret"}, "a", field.ErrorList{
		field.Invalid(field.NewPath("patch"), `{"data": "hunter2"}`, "bad"),
	})
	status := secret.MaskError(refusal, config).(apierrors.APIStatus).Status()
	assert.Equal(t, `Secret "a" is invalid: patch: Invalid value: bad`, status.Message)
	assert.Equal(t, status.Message, status.Details.Causes[0].Message)
}
