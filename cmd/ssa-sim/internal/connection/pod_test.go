package connection

import (
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func TestInAPodTheUserAndTheTimeoutAreObeyed(t *testing.T) {
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	settings := New(flags)
	require.NoError(t, flags.Parse([]string{"--as=ann", "--as-group=ops", "--request-timeout=5"}))
	inPod := &rest.Config{Host: "https://127.0.0.1:1"}
	require.NoError(t, settings.restoreOverrides(inPod))
	assert.Equal(t, rest.ImpersonationConfig{UserName: "ann", Groups: []string{"ops"}}, inPod.Impersonate)
	assert.Equal(t, 5*time.Second, inPod.Timeout)
}
