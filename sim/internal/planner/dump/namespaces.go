package dump

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
)

// ofNoDeploy has the cluster-scoped kinds that can be many, and that no plan needs. Nodes are kept in part.
var ofNoDeploy = sets.New(
	"Node", "CertificateSigningRequest.certificates.k8s.io", "IPAddress.networking.k8s.io", "CSINode.storage.k8s.io",
	"VolumeAttachment.storage.k8s.io", "ResourceSlice.resource.k8s.io",
)

// ReadNamespaces reads all that is in some namespaces, and all else that a deploy into them may ask for.
func (r *Reader) ReadNamespaces(ctx context.Context, namespaces []string) error {
	wanted := []api.Ref{AllServices}
	namespaced := sets.New[api.Ref]()
	for _, namespace := range namespaces {
		for _, kind := range r.collectable(namespace) {
			wanted = append(wanted, kind)
			namespaced.Insert(kind.At("", ""))
		}
	}
	for _, kind := range r.collectable("") {
		if !namespaced.Has(kind) && !ofNoDeploy.Has(kind.GroupKind().String()) {
			wanted = append(wanted, kind)
		}
	}
	if err := r.ReadAll(ctx, wanted...); err != nil {
		return err
	}
	if _, err := r.Nodes(ctx); unlessAnswered(err) != nil {
		return err
	}
	r.mu.Lock()
	r.survey.Namespaces = namespaces
	r.mu.Unlock()
	return r.ReadAll(ctx, namedByAdmission(r.Objects())...)
}

// namedByAdmission returns the parameters of policies, and the endpoints of webhooks.
func namedByAdmission(objects []api.Object) (refs []api.Ref) {
	endpointSlices := api.Ref{APIVersion: "discovery.k8s.io/v1", Kind: "EndpointSlice"}
	for _, object := range objects {
		if parameters, has := ParametersOf(object); has {
			refs = append(refs, parameters)
		}
		for _, hook := range jsonvalue.ListAt(object, "webhooks") {
			if namespace := jsonvalue.TextAt(hook, "clientConfig", "service", "namespace"); namespace != "" {
				refs = append(refs, endpointSlices.At(namespace, ""))
			}
		}
	}
	return refs
}

// HasAllOf reports a namespace of which every kind was listed.
func (d *Dump) HasAllOf(namespace string) bool {
	return d.Survey != nil && slices.Contains(d.Survey.Namespaces, namespace)
}

// lacksNamespace reports one that is known not to exist, and so has nothing in it.
func (d *Dump) lacksNamespace(name string) bool {
	return d.Find(api.NamespaceRef(name)) == nil && d.CheckRead(api.NamespaceRef(name)) == nil
}
