package connection

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/client-go/rest"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// This file tells the user who reads, the one who deploys, and the one who runs a fix apart.

// Deployer returns the user that the command itself impersonates, or the zero value.
func (s *Settings) Deployer() plan.Deployer {
	if !s.fromCommand.Has("as") {
		return plan.Deployer{}
	}
	return plan.Deployer{User: s.overrides.AuthInfo.Impersonate, Groups: s.overrides.AuthInfo.ImpersonateGroups}
}

// WithoutDeployer returns whom the kubeconfig itself impersonates, if the command impersonates somebody. Otherwise it
// is nil.
func (s *Settings) WithoutDeployer() *rest.ImpersonationConfig {
	if s.Deployer().User == "" {
		return nil
	}
	own := s.kubeconfigUser()
	return &rest.ImpersonationConfig{UserName: own.Impersonate, UID: own.ImpersonateUID, Groups: own.ImpersonateGroups}
}

func (s *Settings) kubeconfigUser() clientcmdapi.AuthInfo {
	raw, _ := s.loader().RawConfig() // One that cannot be read has none.
	inContext := ptr.Deref(raw.Contexts[s.ContextName()], clientcmdapi.Context{})
	return ptr.Deref(raw.AuthInfos[cmp.Or(s.overrides.Context.AuthInfo, inContext.AuthInfo)], clientcmdapi.AuthInfo{})
}

// PrintForOthers has printed commands leave out the identity and the credentials with which a plan reads.
// hasOtherDeployer says that the plan's user is not the one who deploys.
func (s *Settings) PrintForOthers(hasOtherDeployer bool) {
	own := s.kubeconfigUser()
	isRobot := own.Impersonate != "" || own.TokenFile != "" || isServiceAccountToken(own.Token)
	s.isPlanner = true
	s.isPlannersKubeconfig = !s.fromCommand.Has("kubeconfig") && (hasOtherDeployer || isRobot)
}

func isServiceAccountToken(token string) bool {
	_, rest, _ := strings.Cut(token, ".")
	payload, _, _ := strings.Cut(rest, ".")
	claims, _ := base64.RawURLEncoding.DecodeString(payload) // What is no JWT has none.
	return bytes.Contains(claims, []byte(serviceaccount.ServiceAccountUsernamePrefix))
}

var identityFlags = []string{"user", "client-certificate", "client-key", "token", "as", "as-uid", "as-group"}

// isPrinted is false for a flag that only says who has planned.
func (s *Settings) isPrinted(name string) bool {
	return !s.isPlanner || s.fromCommand.Has(name) || !slices.Contains(identityFlags, name)
}

// withoutKubeconfig returns the flags that lead a person's own kubeconfig to the cluster, if the plan's is not theirs.
// The address keeps a command from reaching any other, since that would fail to verify.
func (s *Settings) withoutKubeconfig() []flag {
	server := s.Cluster().Server
	if !s.isPlanner || !s.connected || server == "" {
		return nil
	}
	if s.kubeconfig != "" && !s.fromCommand.Has("kubeconfig") {
		usual := &Settings{}
		if name := usual.contextOf(server); name != "" {
			return []flag{{"server", shellescape.Quote(server)}, {"context", shellescape.Quote(name)}}
		}
	}
	if s.isPlannersKubeconfig {
		return []flag{{"server", shellescape.Quote(server)}}
	}
	return nil
}

// contextOf returns a context that leads to a server, the current one if that does, or "".
func (s *Settings) contextOf(server string) string {
	for _, name := range append([]string{s.ContextName()}, s.ContextNames()...) {
		if s.serverOf(name) == server {
			return name
		}
	}
	return ""
}
