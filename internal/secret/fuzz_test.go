package secret_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/internal/secret"
)

// The value is planted among any other text, wherever a Secret or a copy of it may hold one.
func FuzzNoValueIsPrinted(f *testing.F) {
	f.Add("password", "", "")
	f.Add("a.b", "user:", "\n\"more\"")
	f.Fuzz(func(t *testing.T, key, before, after string) {
		const planted = "Zq7Kx9Vw3Jp5"
		if strings.Contains(strings.ToLower(key+before+after), "zq7") || !utf8.ValidString(key+before+after) {
			return
		}
		value := before + planted + after
		encoded := base64.StdEncoding.EncodeToString([]byte(value))
		for _, place := range []map[string]any{
			{"data": map[string]any{key: encoded}},
			{"stringData": map[string]any{key: value}},
			{"stringData": []any{value}},
			{"metadata": map[string]any{"annotations": map[string]any{"example.com/" + key: value}}},
		} {
			object := map[string]any{"apiVersion": "v1", "kind": "Secret"}
			maps.Copy(object, place)
			known := secret.Know(object)
			redacted, err := known.Redact(object)
			require.NoError(t, err)
			refusal := known.MaskRefusal(fmt.Errorf("invalid: %q", value), object)
			printed := fmt.Sprint(secret.Mask(object), secret.MaskAgainst(object, nil, ""), redacted, refusal)
			require.NotContains(t, printed, planted)
			require.NotContains(t, printed, encoded)
		}
	})
}
