package connection

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"

	"github.com/ssa-sim/ssa-sim/sim/plan"
)

// Cluster says which cluster the settings lead to, without credentials. In a Pod it is empty, since the address there
// is much the same in every cluster.
func (s *Settings) Cluster() plan.Identity {
	return plan.Identity{Context: s.ContextName(), Server: s.serverOf(s.ContextName())}
}

// serverOf returns the address that a context leads to, given the flags, or "" if the kubeconfig does not say.
func (s *Settings) serverOf(contextName string) string {
	raw, _ := s.loader().RawConfig() // One that cannot be read says nothing.
	inContext := ptr.Deref(raw.Contexts[contextName], clientcmdapi.Context{})
	named := raw.Clusters[cmp.Or(s.overrides.Context.Cluster, inContext.Cluster)]
	server := cmp.Or(s.overrides.ClusterInfo.Server, ptr.Deref(named, clientcmdapi.Cluster{}).Server)
	return strings.TrimSuffix(withoutCredentials(server), "/")
}

// namesCluster reports whether the user has chosen a cluster for this call, and not left it to the current context.
func (s *Settings) namesCluster() bool {
	o := s.overrides
	return cmp.Or(s.kubeconfig, o.CurrentContext, o.Context.Cluster, o.ClusterInfo.Server) != ""
}

// UseDump notes that a dump is read in place of a cluster. It refuses settings that name another cluster.
func (s *Settings) UseDump(of plan.Identity) error {
	s.dumped = of
	if of == (plan.Identity{}) || !s.namesCluster() {
		return nil
	}
	named := s.Cluster()
	isSame := named.Server == of.Server
	if named.Server == "" {
		isSame = named.Context == "" || named.Context == of.Context
	}
	if !isSame {
		return fmt.Errorf("the dump is of %v, and the command names %v", of, named)
	}
	return nil
}

// OfflineNamespace is that of -n or else, if the command line names a kubeconfig or a context, of that context. The
// context of a dump need not be in the kubeconfig.
func (s *Settings) OfflineNamespace() (string, error) {
	name := s.ContextName()
	isOnlyInDump := name == s.dumped.Context && !slices.Contains(s.ContextNames(), name)
	if s.NamespaceFlag() != "" || s.kubeconfig == "" && s.overrides.CurrentContext == "" || isOnlyInDump {
		return s.NamespaceFlag(), nil
	}
	namespace, _, err := s.loader().Namespace()
	return namespace, err
}
