package deploy

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// check returns each reason for which Helm would stop before it applies anything.
func (h *helm) check(ctx context.Context, r *Run) (refusals []error) {
	if h.options.History != nil && !h.installs {
		r.Options.NotChecked.Add(
			"that the upgrade renders these manifests: helm template knows neither the revision nor "+
				"the last release's values (ssa-sim plan -- helm upgrade … does)", "")
	} else {
		r.Options.NotChecked.Add("what Helm does beyond these manifests (ssa-sim plan -- helm upgrade … runs it)", "")
	}
	var forced error
	if r.Options.Force && !h.serverSide {
		forced = errors.New("the release is applied client-side, so Helm refuses --force-conflicts: " +
			"leave it out, or add --server-side=true")
	}
	refusals = []error{forced, h.checkPreviousVersions(ctx, r), h.checkNamespace(ctx, r), h.checkRecordSize(r)}
	return slices.DeleteFunc(refusals, func(err error) bool { return err == nil })
}

// checkPreviousVersions finds the usual failure after an upgrade of the cluster or of an operator.
func (h *helm) checkPreviousVersions(ctx context.Context, r *Run) error {
	if h.previous == nil {
		return nil
	}
	return h.options.History.RemovedAPIs(h.previous, func(ref api.Ref) bool {
		_, err := r.Cluster.Get(ctx, ref)
		return !api.IsNotServed(err)
	})
}

// checkNamespace is for a chart that brings the release's own namespace, or has nothing in it. Any other chart's
// objects are refused one by one.
func (h *helm) checkNamespace(ctx context.Context, r *Run) error {
	home := api.NamespaceRef(h.options.Namespace)
	live, err := r.Cluster.Get(ctx, home)
	if live != nil || err != nil || !h.installs || h.options.CreateNamespace {
		return nil //nolint:nilerr // A namespace that was not read is taken to exist.
	}
	bringsHome := slices.ContainsFunc(r.Manifests, func(m *Manifest) bool { return m.Ref == home })
	usesHome := slices.ContainsFunc(r.Manifests, func(m *Manifest) bool { return m.Ref.Namespace == home.Name })
	if usesHome && !bringsHome {
		return nil
	}
	return fmt.Errorf("the namespace %q does not exist, and Helm stores its record there before it applies anything: "+
		"add --create-namespace", home.Name)
}

// checkRecordSize packs the manifests as Helm's record does. The record also has the chart and its values, which
// the manifests do not show.
func (h *helm) checkRecordSize(r *Run) error {
	const limit = corev1.MaxSecretSize
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	size := func() int { return base64.StdEncoding.EncodedLen(packed.Len()) }
	for _, m := range r.Manifests {
		if !m.Undecorated && size() <= 2*limit {
			_, _ = zipper.Write(encode(m.Decode())) // A buffer takes every write.
		}
	}
	_ = zipper.Close()
	if size() > limit {
		return errors.New("the manifests take more than 1 MiB when packed, so Helm cannot store its record")
	}
	if size() > limit/4 {
		r.Options.NotChecked.Add("that Helm's record, which also holds the chart, fits in 1 MiB", "")
	}
	return nil
}
