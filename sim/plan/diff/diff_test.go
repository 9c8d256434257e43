package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestADiffShowsAMissingLastNewline(t *testing.T) {
	for _, after := range []string{"a\nb", "a\nc"} {
		rows := Between(nil, map[string]any{"text": "a\nb\n"}, map[string]any{"text": after})
		assert.Contains(t, rows, Row{Sign: '-', Text: "text: |"})
		assert.Contains(t, rows, Row{Sign: '+', Text: "text: |-"})
	}
}
