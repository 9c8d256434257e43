package mergeschema

// reachableFields returns every named field at or beneath n, once.
func (n *Node) reachableFields() []*Field {
	var fields []*Field
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] {
			return
		}
		seen[n] = true
		if n.List != nil {
			visit(n.List.Item)
		}
		if n.Map == nil {
			return
		}
		if n.Map.Entry != nil {
			visit(n.Map.Entry.Node)
		}
		for _, field := range n.Map.Fields {
			fields = append(fields, field)
			visit(field.Node)
		}
	}
	visit(n)
	return fields
}

// defaultsForever reports whether filling in the field's default calls for
// that default again, which only a recursive type can arrange.
func (f *Field) defaultsForever(filling map[*Field]bool) bool {
	if busy, known := filling[f]; known {
		return busy
	}
	filling[f] = true
	defer func() { filling[f] = false }()
	return f.fillsForever(f.Default, filling)
}

func (n *Node) fillsForever(v any, filling map[*Field]bool) bool {
	if items, ok := v.([]any); ok && n.List != nil {
		for _, item := range items {
			if n.List.Item.fillsForever(item, filling) {
				return true
			}
		}
	}
	object, ok := v.(map[string]any)
	if !ok || n.Map == nil {
		return false
	}
	for name, value := range object {
		if field := n.Map.Field(name); field != nil && field.fillsForever(value, filling) {
			return true
		}
	}
	for name, field := range n.Map.Fields {
		if _, present := object[name]; !present && field.Default != nil && field.defaultsForever(filling) {
			return true
		}
	}
	return false
}
