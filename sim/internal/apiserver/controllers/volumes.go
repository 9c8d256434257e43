package controllers

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/sim/internal/apiserver/storage"
)

var (
	pods              = corev1.Resource("pods")
	volumeClaims      = corev1.Resource("persistentvolumeclaims")
	persistentVolumes = corev1.Resource("persistentvolumes")
)

const (
	volumeClaimProtection = "kubernetes.io/pvc-protection"
	volumeProtection      = "kubernetes.io/pv-protection"
	attributesProtection  = "kubernetes.io/vac-protection"
)

// releaseVolumes does the work of the controllers that keep a deleted volume, or its PersistentVolumeClaim, for as long
// as it is in use.
func (r *round) releaseVolumes(commit storage.Commit) {
	switch commit.Key.Resource {
	case pods:
		for claim := range r.store.Latest().List(volumeClaims, commit.Key.Namespace) {
			r.releaseVolumeClaim(claim)
		}
	case volumeClaims:
		r.releaseVolumeClaim(commit.After)
		name := jsonvalue.TextAt(cmp.Or(commit.After, commit.Before).Content, "spec", "volumeName")
		if commit.After == nil {
			r.reclaim(commit.Before, name)
		}
		r.releaseVolume(r.store.Peek(storage.Key{Resource: persistentVolumes, Name: name}))
	case persistentVolumes:
		r.releaseVolume(commit.After)
	default:
		if waitsFor(commit.After, attributesProtection) {
			r.removeFinalizer(commit.Key, attributesProtection)
		}
	}
}

func (r *round) releaseVolumeClaim(claim *storage.Record) {
	if !waitsFor(claim, volumeClaimProtection) {
		return
	}
	mountsIt := func(volume any) bool {
		return jsonvalue.At(volume, "persistentVolumeClaim", "claimName") == claim.Key.Name
	}
	for pod := range r.store.List(pods, claim.Key.Namespace) {
		isScheduled := jsonvalue.TextAt(pod.Content, "spec", "nodeName") != ""
		if isScheduled && slices.ContainsFunc(jsonvalue.ListAt(pod.Content, "spec", "volumes"), mountsIt) {
			return
		}
	}
	r.removeFinalizer(claim.Key, volumeClaimProtection)
}

func (r *round) releaseVolume(volume *storage.Record) {
	if !waitsFor(volume, volumeProtection) {
		return
	}
	boundTo := jsonvalue.MapAt(volume.Content, "spec", "claimRef")
	claim := storage.Key{
		Resource:  volumeClaims,
		Namespace: jsonvalue.TextAt(boundTo, "namespace"),
		Name:      jsonvalue.TextAt(boundTo, "name"),
	}
	if r.store.Get(claim) == nil {
		r.removeFinalizer(volume.Key, volumeProtection)
	}
}

// reclaim deletes the volume of a claim that has gone, if its policy says so.
func (r *round) reclaim(claim *storage.Record, name string) {
	volume := r.store.Get(storage.Key{Resource: persistentVolumes, Name: name})
	if volume == nil || jsonvalue.At(volume.Content, "spec", "claimRef", "uid") != claim.Metadata("uid") {
		return
	}
	policy := jsonvalue.At(volume.Content, "spec", "persistentVolumeReclaimPolicy")
	if policy == string(corev1.PersistentVolumeReclaimDelete) {
		r.delete(volume, metav1.DeletePropagationBackground)
	}
}
