package standin

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ssa-sim/ssa-sim/sim"
)

func optionsFor(t *testing.T, args ...string) (options sim.Options, warnings []string) {
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := AddFlags(set)
	require.NoError(t, set.Parse(args))
	warnings, err := flags.Apply(args, &options)
	require.NoError(t, err)
	return options, warnings
}

func TestWhatCannotBeHonouredIsNamed(t *testing.T) {
	options, warnings := optionsFor(t,
		"--etcd-servers=x", "--authorization-mode=Node", "--token-auth-file=private",
		"--enable-admission-plugins=AlwaysDeny,NodeRestriction", "--disable-admission-plugins=Priority,NodeRestriction",
		"--feature-gates=ImageVolume=true,Imaginary=true",
		"--runtime-config=batch/v1=false,networking.k8s.io/v1beta1,batch/v9=true",
		"--service-cluster-ip-range=10.0.0.0/24,fd00::/112")
	const prefix = "ssa-sim does not honour --"
	assert.Equal(t, []string{
		prefix + "authorization-mode",
		prefix + "token-auth-file",
		prefix + "enable-admission-plugins=NodeRestriction",
		prefix + "feature-gates=Imaginary=true",
		prefix + "runtime-config=batch/v9=true",
	}, warnings)
	assert.Contains(t, options.AdmissionPlugins, "AlwaysDeny")
	assert.Equal(t, []string{"Priority"}, options.DisabledAdmissionPlugins)
	assert.Equal(t, map[string]bool{"ImageVolume": true}, options.FeatureGates)
	assert.Equal(t, map[string]string{"batch/v1": "false", "networking.k8s.io/v1beta1": "true"}, options.RuntimeConfig)
	assert.Len(t, options.ServiceCIDRs, 2)
}

func TestEachClientIsWarnedOnce(t *testing.T) {
	handler := WarnEachClient(http.NotFoundHandler(), []string{"beware"})
	warned := func(agent, path string) bool {
		request := httptest.NewRequest(http.MethodGet, path, nil)
		request.Header.Set("User-Agent", agent)
		recorder := httptest.NewRecorder()
		handler.ServeHTTP(recorder, request)
		return recorder.Header().Get("Warning") != ""
	}
	assert.False(t, warned("a", "/readyz"))
	assert.True(t, warned("a", "/api/v1/pods"))
	assert.False(t, warned("a", "/api/v1/pods"))
	assert.True(t, warned("b", "/api/v1/pods"))
}
