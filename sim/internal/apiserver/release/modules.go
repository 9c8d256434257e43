//go:build never

package release

// k8s.io/kubernetes names its sibling modules at the placeholder v0.0.0, so go.mod must
// require each at a real version, or go list -m all fails here and for importers. These
// imports, which nothing builds, keep go mod tidy from dropping those that are not used.
import (
	_ "k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/cloud-provider/names"
	_ "k8s.io/cluster-bootstrap/token/api"
	_ "k8s.io/code-generator/cmd/deepcopy-gen/args"
	_ "k8s.io/component-helpers/resource"
	_ "k8s.io/controller-manager/pkg/features"
	_ "k8s.io/cri-api/pkg/errors"
	_ "k8s.io/cri-client/pkg/util"
	_ "k8s.io/cri-streaming/pkg/streaming"
	_ "k8s.io/csi-translation-lib/plugins"
	_ "k8s.io/dynamic-resource-allocation/api"
	_ "k8s.io/endpointslice/util"
	_ "k8s.io/externaljwt/apis/v1"
	_ "k8s.io/kms/pkg/util"
	_ "k8s.io/kube-controller-manager/config/v1alpha1"
	_ "k8s.io/kube-proxy/config/v1alpha1"
	_ "k8s.io/kube-scheduler/extender/v1"
	_ "k8s.io/kubectl/pkg/util/slice"
	_ "k8s.io/kubelet/pkg/types"
	_ "k8s.io/metrics/pkg/apis/metrics"
	_ "k8s.io/mount-utils"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
	_ "k8s.io/streaming/pkg/httpstream"
)
