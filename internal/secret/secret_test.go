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

	"github.com/ssa-sim/ssa-sim/internal/helmrelease"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/manifest"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/internal/testing/fixture"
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
		redacted, err := secret.Know().Redact(record(kind))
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
	redacted, err := secret.Know().Redact(login())
	require.NoError(t, err)
	config := fixture.Map(
		"{kind: Secret, stringData: {password: new, added: x}, metadata: {annotations: {note: text}}}")
	assumed, paths := secret.AssumeValues(redacted, config)
	assert.Equal(t, map[string]any{"password": "bmV3"}, assumed["data"])
	assert.Equal(t, "text", jsonvalue.At(assumed, "metadata", "annotations", "note"))
	assert.Len(t, paths.Paths(), 3)
}

func TestMaskWarningFindsAValueInAnyUsualForm(t *testing.T) {
	object := fixture.Map(`{kind: Secret, data: {a: aHVudGVyMg==}, stringData: {b: "e", c: correct horse battery}}`)
	for text, want := range map[string]string{
		"weak: hunter2":              "weak: ***",
		"weak:xHUNTER2x":             "weak:x***x",
		"aHVudGVyMg== is weak":       "*** is weak",
		"68756e74657232":             "***",
		"starts with 'correct ho'":   "starts with '***'",
		"the letter e is too little": "the letter *** is too little",
	} {
		assert.Equal(t, want, secret.Know().MaskWarning(text, object))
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

func TestAMisplacedKeyIsMaskedAndRedacted(t *testing.T) {
	for _, fields := range []string{
		"password: hunter2",
		"stringdata: {password: hunter2}",
		"spec: {data: {password: hunter2}}",
		"metadata: {stringData: {password: hunter2}}",
		"type: {password: hunter2}",
	} {
		redacted, err := secret.Know().Redact(fixture.Secret(fields))
		require.NoError(t, err)
		assert.NotContains(t, fixture.JSON(secret.Mask(fixture.Secret(fields)), redacted), password, fields)
	}
	assert.True(t, secret.MayHoldValue(".spec.password"))
}

func TestCopiesAreMaskedIfTheyCanBeToldApart(t *testing.T) {
	known := secret.Know(fixture.Secret(`stringData: {a: "s3cret/pass\n", user: postgres, ip: 10.0.10.100,
		url: "amqp://app:rabbit-pw1@mq"}`))
	for text, want := range map[string]string{
		"--password=s3cret/pass":         "--password=***",
		"key=s3cret%2Fpass&":             "key=***&",
		"czNjcmV0L3Bhc3M=":               "***",
		"rabbit-pw1":                     "***",
		"postgres:16 at 10.0.10.100":     "postgres:16 at 10.0.10.100",
		"https://ci:a@b@host/values":     "https://ci:***@host/values",
		"jdbc:mysql://db/x?password=p&a": "jdbc:mysql://db/x?password=***&a",
		"redis://:$(PASSWORD)@cache":     "redis://:$(PASSWORD)@cache",
		"oci://host:5000/chart@sha256:1": "oci://host:5000/chart@sha256:1",
	} {
		assert.Equal(t, want, known.MaskCopiesInText(text))
	}
}

func TestAMaskedCopyStillShowsThatItChanges(t *testing.T) {
	before := fixture.Map(`{changes: "db://u:old@db", stays: "db://u:same@db", moves: "db://u:same@a"}`)
	after := fixture.Map(`{changes: "db://u:new@db", stays: "db://u:same@db", moves: "db://u:same@b"}`)
	want := fixture.Map(`{changes: "db://u:*** (after)@db", stays: "db://u:***@db", moves: "db://u:***@b"}`)
	assert.Equal(t, want, secret.Know().MaskCopies(after, before, " (after)"))
}

func TestErrorsStayReadableBesideASecret(t *testing.T) {
	applied := fixture.Secret(`stringData: {host: payments-db}, metadata: {annotations: {
		kubectl.kubernetes.io/last-applied-configuration:
		  '{"kind": "Secret", "metadata": {"namespace": "payments"}}'}}`)
	known := secret.Know(applied)
	missing := apierrors.NewNotFound(schema.GroupResource{Resource: "namespaces"}, "payments")
	assert.EqualError(t, known.MaskRefusal(missing, fixture.Settings("")), missing.Error())
	assert.EqualError(t, known.MaskRefusal(missing, applied), missing.Error())
	assert.Equal(t, missing.Error()+": ***", known.MaskOutput(missing.Error()+": payments-db"))
}

func TestADumpHasNoCopyOfAValueAndKeepsItsSelectors(t *testing.T) {
	known := secret.Know(fixture.Secret("stringData: {a: s3cret-pass, b: shop-production}"))
	redacted, err := known.Redact(fixture.Service("web",
		"selector: {app: shop-production}, externalName: a, x: s3cret-pass"))
	require.NoError(t, err)
	assert.NotContains(t, fixture.JSON(redacted), "s3cret-pass")
	assert.Equal(t, "shop-production", jsonvalue.At(redacted, "spec", "selector", "app"))
	assert.True(t, secret.HasStandIns(redacted))
}
