// Package marker recognises, builds, converts and strips unset markers, and
// makes schemas that can store them.
//
// A marker in an apply configuration says "this must not be set", and has two
// forms:
//
//	target               value syntax                       prefix syntax
//	field or map key     replicas: {k8s_io__value: unset}   unset_k8s_io__replicas: true
//	keyed list item      {name: b, k8s_io__value: unset}    {name: b, unset_k8s_io: true}
//	set member           {value: x, k8s_io__value: unset}   {value: x, unset_k8s_io: true}
//
// Reading a marker needs no schema. Whether its target can be unset is judged
// by package merge, which gives markers their meaning.
package marker
