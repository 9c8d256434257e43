// Package merge is server-side apply without a server: given a live object and
// a request, it computes the resulting object and its managedFields, or the
// conflicts.
//
// [Apply] and [Update] work on unstructured objects, and [ApplyObject] and [UpdateObject] on Go types.
//
// Without markers, [Apply] and [Update] return what apimachinery's
// managedfields.FieldManager returns with a defaulter that does nothing.
// Defaults, normalisation and validation are the job of package sim.
//
// An apply goes through these steps, in order:
//
//  1. One walk over the configuration validates it, reads its markers, merges it
//     into the live object, and collects the paths that it sets and unsets.
//  2. If the manager has stopped applying a path, that is pruned, unless someone
//     else owns it.
//  3. The targets of markers are removed. So is a list or map that this empties,
//     unless an applier owns it or it has a default.
//  4. The result is compared with the live object. Changing or creating a path
//     that another manager owns is a conflict, and so is unsetting what it owns.
//  5. Other managers lose what was forced or removed, and the applier owns what
//     it set and unset.
//
// Each step copies only what it changes, and those after the first cost in proportion to
// the change. Pruning walks all that the applier owned only if managers use several
// versions, or if a null or an empty map is applied over a value.
//
// All functions are stateless and safe for concurrent use. They never change
// their arguments. A result has its own top-level and metadata maps, but shares
// untouched subtrees with the arguments: DeepCopy it before editing anything deeper.
package merge
