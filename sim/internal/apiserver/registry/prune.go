package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ssa-sim/ssa-sim/internal/api"
	"github.com/ssa-sim/ssa-sim/internal/jsonvalue"
	"github.com/ssa-sim/ssa-sim/internal/mergeschema"
)

// Prune returns object without the fields that t lacks, and their paths as a
// strict decoder writes them.
func Prune(t *mergeschema.Type, object api.Object) (api.Object, []string) {
	var p pruner
	pruned := p.value(t.Root(), object).(api.Object)
	for i, path := range p.dropped {
		p.dropped[i] = strings.TrimPrefix(path, ".")
	}
	slices.Sort(p.dropped)
	return pruned, p.dropped
}

type pruner struct{ dropped []string }

func (p *pruner) value(node *mergeschema.Node, value any) any {
	switch content := value.(type) {
	case api.Object:
		if node.Map != nil && !node.Map.Opaque {
			return p.object(node.Map, content)
		}
	case []any:
		if node.List != nil {
			out := jsonvalue.EditList(value, len(content))
			for i, item := range content {
				mark := len(p.dropped)
				out.Append(p.value(node.List.Item, item))
				if len(p.dropped) > mark {
					p.locate(mark, fmt.Sprintf("[%d]", i))
				}
			}
			return out.List()
		}
	}
	return value
}

func (p *pruner) object(fields *mergeschema.Map, object api.Object) api.Object {
	out := jsonvalue.EditMap(object)
	for name, value := range object {
		mark := len(p.dropped)
		if field := fields.Field(name); field == nil {
			p.dropped = append(p.dropped, "."+name)
			out.Delete(name)
		} else if pruned := p.value(field.Node, value); len(p.dropped) > mark {
			p.locate(mark, "."+name)
			out.Set(name, pruned)
		}
	}
	return out.Map()
}

func (p *pruner) locate(mark int, element string) {
	for i := mark; i < len(p.dropped); i++ {
		p.dropped[i] = element + p.dropped[i]
	}
}
