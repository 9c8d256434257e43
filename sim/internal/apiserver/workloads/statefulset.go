package workloads

import (
	"context"
	"errors"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/record"
	"k8s.io/kubernetes/pkg/controller/history"
	"k8s.io/kubernetes/pkg/controller/statefulset"

	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/listers"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

// syncStatefulSet runs upstream's own control loop once. Each of its writes makes the StatefulSet dirty again.
func (r *round) syncStatefulSet(owner *storage.Record) {
	set := decode[appsv1.StatefulSet](owner)
	if !r.follows(owner) {
		replicas := *set.Spec.Replicas
		r.set(owner.Key, encode(&appsv1.StatefulSetStatus{
			ObservedGeneration: set.Generation,
			Replicas:           replicas,
			ReadyReplicas:      replicas,
			AvailableReplicas:  replicas,
			CurrentReplicas:    replicas,
			UpdatedReplicas:    replicas,
			CurrentRevision:    set.Status.UpdateRevision,
			UpdateRevision:     set.Status.UpdateRevision,
		}), "status")
		return
	}
	r.adopt(owner, pods)
	r.adopt(owner, controllerRevisions)
	var owned []*corev1.Pod
	for _, pod := range r.children(owner, pods) {
		if isDeleted(pod) {
			r.remove(pod.Key) // Its kubelet is about to do that.
		} else {
			owned = append(owned, decode[corev1.Pod](pod))
		}
	}
	client := &statefulClient{round: r, owner: owner}
	podControl := statefulset.NewStatefulPodControlFromManager(client, &record.FakeRecorder{})
	afterMinReady := r.server.Now().Add(time.Duration(set.Spec.MinReadySeconds+1) * time.Second)
	_, err := statefulset.NewDefaultStatefulSetControl(podControl, client, client).
		UpdateStatefulSet(r.ctx, set, owned, afterMinReady)
	if err != nil && !client.hasFailed {
		r.block(owner, obstacle{cause: err})
	}
}

// A statefulClient is the cluster as upstream's control sees it. That makes some calls concurrently.
type statefulClient struct {
	calls sync.Mutex
	round *round
	owner *storage.Record
	// hasFailed is set once the round knows of a failure.
	hasFailed bool
}

func (c *statefulClient) lock() (unlock func()) {
	c.calls.Lock()
	return c.calls.Unlock
}

func (c *statefulClient) CreatePod(_ context.Context, pod *corev1.Pod, _ *appsv1.StatefulSet) error {
	defer c.lock()()
	created := c.round.createPod(c.owner, pod)
	if created == nil {
		c.hasFailed = true
		return errors.New("the Pod was refused")
	}
	pod.UID = created.UID
	return nil
}

func (c *statefulClient) GetPod(namespace, name string) (*corev1.Pod, error) {
	if found := c.round.store().Peek(storage.Key{Resource: pods, Namespace: namespace, Name: name}); found != nil {
		return decode[corev1.Pod](found), nil
	}
	return nil, apierrors.NewNotFound(pods, name)
}

// UpdatePod is only called to restore the labels of a Pod's identity.
func (c *statefulClient) UpdatePod(pod *corev1.Pod, _ *appsv1.StatefulSet) error {
	defer c.lock()()
	c.round.set(keyOf(pods, pod), encode(&pod.ObjectMeta)["labels"], "metadata", "labels")
	return nil
}

func (c *statefulClient) DeletePod(pod *corev1.Pod) error {
	defer c.lock()()
	c.round.remove(keyOf(pods, pod))
	return nil
}

func (c *statefulClient) CreateClaim(claim *corev1.PersistentVolumeClaim, _ *appsv1.StatefulSet) error {
	defer c.lock()()
	key := keyOf(volumeClaims, claim)
	if !c.round.store().Knows(storage.Query{Key: key}) {
		c.hasFailed = true
		c.round.giveUpFollowing(c.owner)
		c.round.enqueue(c.owner.Key)
		return errors.New("the PersistentVolumeClaim could not be read")
	}
	result, err := c.round.create(c.owner, claim, false)
	if err != nil {
		c.hasFailed = true
		c.round.refused(c.owner, nil, result, err)
	}
	c.round.enqueue(key)
	return err
}

func (c *statefulClient) GetClaim(namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	key := storage.Key{Resource: volumeClaims, Namespace: namespace, Name: name}
	if found := c.round.store().Get(key); found != nil {
		return decode[corev1.PersistentVolumeClaim](found), nil
	}
	return nil, apierrors.NewNotFound(volumeClaims, name)
}

// UpdateClaim is only called to give a claim the owners that its retention policy asks for.
func (c *statefulClient) UpdateClaim(claim *corev1.PersistentVolumeClaim, _ *appsv1.StatefulSet) error {
	defer c.lock()()
	c.round.setOwners(keyOf(volumeClaims, claim), claim.OwnerReferences)
	return nil
}

func (c *statefulClient) UpdateStatefulSetStatus(
	_ context.Context, _ *appsv1.StatefulSet, status *appsv1.StatefulSetStatus,
) error {
	c.round.set(c.owner.Key, encode(status), "status")
	return nil
}

func (c *statefulClient) ListControllerRevisions(
	metav1.Object, schema.GroupVersionKind, labels.Selector,
) (revisions []*appsv1.ControllerRevision, _ error) {
	for _, revision := range c.round.children(c.owner, controllerRevisions) {
		revisions = append(revisions, decode[appsv1.ControllerRevision](revision))
	}
	return revisions, nil
}

func (c *statefulClient) CreateControllerRevision(
	parent metav1.Object, revision *appsv1.ControllerRevision, collisions *int32,
) (*appsv1.ControllerRevision, error) {
	revision = revision.DeepCopy()
	revision.Namespace = parent.GetNamespace()
	for ; ; *collisions++ {
		revision.Name = history.ControllerRevisionName(parent.GetName(),
			history.HashControllerRevision(revision, collisions))
		if c.round.store().Peek(keyOf(controllerRevisions, revision)) == nil {
			break
		}
	}
	result, err := c.round.create(c.owner, revision, false)
	if err != nil {
		c.hasFailed = true
		c.round.refused(c.owner, nil, result, err)
	}
	return revision, err
}

func (c *statefulClient) DeleteControllerRevision(revision *appsv1.ControllerRevision) error {
	c.round.remove(keyOf(controllerRevisions, revision))
	return nil
}

func (c *statefulClient) UpdateControllerRevision(
	revision *appsv1.ControllerRevision, number int64,
) (*appsv1.ControllerRevision, error) {
	c.round.set(keyOf(controllerRevisions, revision), number, "revision")
	revision = revision.DeepCopy()
	revision.Revision = number
	return revision, nil
}

// The control adopts and releases only when its controller asks it to, and round.adopt has done that.

func (*statefulClient) AdoptControllerRevision(
	metav1.Object, schema.GroupVersionKind, *appsv1.ControllerRevision,
) (*appsv1.ControllerRevision, error) {
	return nil, listers.ErrUnsupported
}

func (*statefulClient) ReleaseControllerRevision(
	metav1.Object, *appsv1.ControllerRevision,
) (*appsv1.ControllerRevision, error) {
	return nil, listers.ErrUnsupported
}
