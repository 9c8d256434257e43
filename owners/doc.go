// Package owners says who owns the fields of an object, finds what is wrong with that, and moves ownership.
//
// It reads only managedFields, so it needs neither a schema nor a simulator. A manager is an applier if its entry
// comes from server-side apply, and otherwise an updater. A claim is the ownership of a field that is absent.
//
// [Blame] and [Trace] read ownership, [Audit] judges it, and [Reassign] computes new managedFields.
package owners
