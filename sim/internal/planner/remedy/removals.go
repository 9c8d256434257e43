package remedy

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v4/fieldpath"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/fieldset"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/secret"
	"github.com/ssa-sim/ssa-sim/marker"
	"github.com/ssa-sim/ssa-sim/typed"
)

// offerRemovals offers the ways to get rid of fields that stay. One that cannot go alone takes its parent with it.
func (o *offering) offerRemovals(staying, owned []fieldpath.Path) {
	if slices.ContainsFunc(staying, func(path fieldpath.Path) bool { return isProtected(o.Live, path) }) {
		return
	}
	if !o.isApply() {
		o.offerPatch(staying)
		return
	}
	manifest := o.Request.Object.Object
	targets := MarkerTargets(o.Type, o.Wanted, manifest, staying)
	for !o.offer(o.mark(targets, owned)) {
		wider := widen(o.Type, manifest, targets, func(fieldpath.Path) bool { return true })
		if slices.EqualFunc(wider, targets, fieldpath.Path.Equals) {
			break
		}
		targets = wider
	}
	if !o.offer(o.reassign(Release, slices.Concat(targets, owned))) || o.Err == nil {
		o.offer(o.reassign(Transfer, slices.Concat(targets, owned)))
	}
}

// mark has the owners let go first, so that the user's apply needs no force, which would take every other field too.
func (c Case) mark(targets, owned []fieldpath.Path) Fix {
	fix := Fix{Kind: Marker, Paths: targets, Description: "Unset " + few(targets) + " with a marker in the manifest."}
	if !c.Request.Force {
		fix.Steps = c.reassign(Release, slices.Concat(targets, owned)).Steps
	}
	editor := marker.Editor{Syntax: c.Backend.UnderExec().Syntax, Type: (*typed.Type)(c.Type)}
	return c.withEdit(fix, func(manifest api.Object) api.Object {
		marked, err := editor.Unset(manifest, targets...)
		if err != nil {
			return manifest // The fix then does not work.
		}
		return marked
	})
}

// offerPatch is for a tool that writes client-side. If the object would be invalid without the fields, the same patch
// gives their parents what the deploy would.
func (o *offering) offerPatch(staying []fieldpath.Path) {
	fixWith := func(paths []fieldpath.Path, values api.Object) Fix {
		return Fix{
			Kind:        Patch,
			Description: "Remove " + few(staying) + " with a JSON patch.",
			Paths:       staying,
			Steps:       []Step{patch{o.ref(), operations(o.Live, paths, values)}},
		}
	}
	if o.offer(fixWith(staying, nil)) || secret.Holds(o.Live) {
		return
	}
	var parents []fieldpath.Path
	for _, path := range staying {
		parents = append(parents, path[:max(len(path)-1, 1)])
	}
	o.offer(fixWith(fieldset.Topmost(fieldset.OfPaths(parents)).Paths(), fieldset.RemoveAll(o.Wanted, staying)))
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// operations gives some paths of an object their values in another, or removes them. It tests the keys of each list
// item on the way, since an index may mean another item by the time that the patch is sent.
func operations(object api.Object, paths []fieldpath.Path, values api.Object) (all []any) {
	for _, path := range paths {
		pointer := ""
		for depth, element := range path {
			if element.FieldName != nil {
				pointer += "/" + pointerEscapes.Replace(*element.FieldName)
				continue
			}
			list, _ := fieldset.Lookup(object, path[:depth])
			pointer += fmt.Sprint("/", fieldset.NewFinder(list).Index(element))
			all = append(all, testsOfKeys(pointer, element)...)
		}
		value, _ := fieldset.Lookup(values, path)
		operation := api.Object{"op": "replace", "path": pointer, "value": value}
		if value == nil {
			operation = api.Object{"op": "remove", "path": pointer}
		}
		all = append(all, operation)
		object = fieldset.Put(object, path, value)
	}
	return all
}

func testsOfKeys(pointer string, item fieldpath.PathElement) (tests []any) {
	if item.Key == nil {
		return nil
	}
	keys := fieldset.KeysOfItem(item)
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		tests = append(tests, api.Object{"op": "test", "path": pointer + "/" + name, "value": keys[name]})
	}
	return tests
}

// fixesForNulls is for a server's own bug: where an apply has {} in place of its earlier fields, pruning leaves a null.
func (c Case) fixesForNulls(ctx context.Context) []Fix {
	o := &offering{Case: c, ctx: ctx}
	if paths := prunedToNull(nil, c.Request.Object.Object, c.Wanted); paths != nil {
		fix := c.drop(paths, nil)
		fix.Description = "Drop the empty " + few(paths) + " from the manifest, of which the server makes a null."
		o.offer(fix)
	}
	return o.working
}

func prunedToNull(path fieldpath.Path, manifest, wanted api.Object) (found []fieldpath.Path) {
	for _, name := range slices.Sorted(maps.Keys(manifest)) {
		fields := jsonvalue.MapAt(manifest, name)
		beneath := append(slices.Clip(path), fieldpath.PathElement{FieldName: &name})
		if fields != nil && len(fields) == 0 && wanted[name] == nil {
			found = append(found, beneath)
		}
		found = append(found, prunedToNull(beneath, fields, jsonvalue.MapAt(wanted, name))...)
	}
	return found
}
