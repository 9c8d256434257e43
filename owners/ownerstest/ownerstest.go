// Package ownerstest asserts in one line who owns a field, or that its absence is claimed.
//
// The object may be of a Go type or unstructured, and must have its managedFields. Fields are written as conflicts and
// blame print them. A field that the object lacks, and that nobody claims, fails every assertion, so that a misspelt
// one cannot pass.
package ownerstest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ssa-sim/ssa-sim/internal/gotype"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/owners"
)

// Owned fails the test unless the object has the field, and its owners are just the given managers. With no managers,
// it asserts that nobody owns the field, as for a default.
func Owned(t testing.TB, object runtime.Object, field string, managers ...string) bool {
	t.Helper()
	return report(t, check(object, field, false, managers))
}

// Claimed fails the test unless the object lacks the field, and just the given managers own its absence.
func Claimed(t testing.TB, object runtime.Object, field string, managers ...string) bool {
	t.Helper()
	return report(t, check(object, field, true, managers))
}

func report(t testing.TB, err error) bool {
	t.Helper()
	if err != nil {
		t.Errorf("%v", err)
	}
	return err == nil
}

func check(object runtime.Object, field string, wantsAbsent bool, managers []string) error {
	content, err := gotype.Content(object)
	if err != nil {
		return err
	}
	traced, err := owners.Trace(&unstructured.Unstructured{Object: content}, field, marker.Editor{})
	if err != nil {
		return err
	}
	got := sets.New[string]()
	for _, owner := range slices.Concat(traced.Ownership.Owners, traced.Beneath) {
		got.Insert(owner.Manager)
	}
	want := sets.New(managers...)
	if traced.Ownership.Absent == wantsAbsent && got.Equal(want) {
		return nil
	}
	actual := describe(traced.Ownership.Absent, got)
	return fmt.Errorf("%s is %s; want it %s", field, actual, describe(wantsAbsent, want))
}

func describe(absent bool, managers sets.Set[string]) string {
	names := cmp.Or(strings.Join(sets.List(managers), ", "), "nobody")
	if absent {
		return "absent, and claimed by " + names
	}
	return "set, and owned by " + names
}
