package escape_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/escape"
)

func ExampleSyntax_Escape() {
	template := map[string]any{"unset_k8s_io__replicas": true, "paused": true}
	var syntax escape.Syntax
	once := syntax.Escape(template)
	fmt.Println(once)
	fmt.Println(syntax.Escape(once))
	// Output:
	// map[__unset_k8s_io__replicas:true paused:true]
	// map[____unset_k8s_io__replicas:true paused:true]
}

func TestKeys(t *testing.T) {
	for _, c := range []struct {
		syntax       escape.Syntax
		key, escaped string
	}{
		{escape.Syntax{}, "k8s_io__value", "__k8s_io__value"},
		{escape.Syntax{}, "__unset_k8s_io", "____unset_k8s_io"},
		{escape.Syntax{}, "_k8s_io__value", "_k8s_io__value"},
		{escape.Syntax{}, "__replicas", "__replicas"},
		{escape.Syntax{}, "unset_k8s_iota", "unset_k8s_iota"},
		{escape.Syntax{Prefix: "_"}, "_k8s_io__value", "__k8s_io__value"},
		{escape.Syntax{Mode: escape.Value}, "unset_k8s_io__a", "unset_k8s_io__a"},
		{escape.Syntax{Mode: escape.Prefix}, "k8s_io__value", "k8s_io__value"},
		{escape.Syntax{Mode: escape.Off}, "__k8s_io__value", "__k8s_io__value"},
	} {
		assert.Equal(t, c.escaped, c.syntax.EscapeKey(c.key), "%+v", c)
		assert.Equal(t, c.key, c.syntax.UnescapeKey(c.escaped), "%+v", c)
	}
}

func TestUnescapeLosesNothing(t *testing.T) {
	_, err := escape.Syntax{}.Unescape(map[string]any{
		"list": []any{map[string]any{"unset_k8s_io": true, "__unset_k8s_io": false}},
	})
	require.ErrorContains(t, err, ".list[0].unset_k8s_io")
}

func TestBadSyntaxesAreRefused(t *testing.T) {
	require.Error(t, escape.Syntax{Mode: 9}.Validate())
	require.Error(t, escape.Syntax{Prefix: "unset_k8s_io__"}.Validate())
	_, err := escape.ParseMode("all")
	require.ErrorContains(t, err, "all")
}

func FuzzEscape(f *testing.F) {
	f.Add(0, "", "__unset_k8s_io__x")
	f.Add(1, "_", "k8s_io__value")
	f.Add(2, "u", "unset_k8s_io")
	f.Fuzz(func(t *testing.T, mode int, prefix, key string) {
		syntax := escape.Syntax{Mode: escape.Mode(mode), Prefix: prefix}
		if syntax.Validate() != nil {
			t.Skip()
		}
		escaped := syntax.EscapeKey(key)
		require.False(t, syntax.Reserved(escaped))
		require.Equal(t, key, syntax.UnescapeKey(escaped))
	})
}
