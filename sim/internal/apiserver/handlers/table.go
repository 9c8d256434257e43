package handlers

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	apirest "k8s.io/apiserver/pkg/registry/rest"

	"github.com/ssa-sim/ssa-sim/internal/api"
)

// Table returns upstream's columns, and a row without its object for each object, all of one kind.
func (s *Server) Table(gvk schema.GroupVersionKind, objects []api.Object) (*metav1.Table, error) {
	kind, err := s.StoredKind(context.Background(), gvk)
	if err != nil {
		return nil, err
	}
	defer s.config.Release.Hold()()
	endpoints, err := kind.Endpoints()
	if err != nil {
		return nil, err
	}
	lister := endpoints[""].Storage.(apirest.Lister)
	items := make([]runtime.Object, len(objects))
	for i, object := range objects {
		items[i], err = kind.Default(object)
		if err != nil {
			return nil, err
		}
	}
	list := lister.NewList()
	if err := meta.SetList(list, items); err != nil {
		return nil, err
	}
	table, err := lister.ConvertToTable(context.Background(), list, &metav1.TableOptions{})
	if err != nil {
		return nil, err
	}
	// Some printers sort their rows.
	places := make(map[types.UID]int, len(items))
	for i, item := range items {
		places[item.(metav1.Object).GetUID()] = i
	}
	place := func(row metav1.TableRow) int { return places[row.Object.Object.(metav1.Object).GetUID()] }
	slices.SortStableFunc(table.Rows, func(a, b metav1.TableRow) int { return place(a) - place(b) })
	for i := range table.Rows {
		table.Rows[i].Object = runtime.RawExtension{}
	}
	return table, nil
}
