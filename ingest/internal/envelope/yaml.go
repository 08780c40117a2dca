package envelope

import (
	"bytes"
	"encoding/json"

	"go.yaml.in/yaml/v3"

	"github.com/fieldtrail/fieldtrail/ingest/internal/rawjson"
	"github.com/fieldtrail/fieldtrail/ingest/internal/reject"
)

// yamlToJSON converts one document. Unlike the usual converters it keeps the
// order of keys, and starts each mapping on the line where it stood.
func yamlToJSON(document []byte) ([]byte, reject.Reason) {
	var root yaml.Node
	if yaml.Unmarshal(document, &root) != nil {
		return nil, reject.InvalidYAML
	}
	c := yamlConverter{json: make([]byte, 0, len(document)), line: 1, limit: min(100*len(document), 2*reject.MaxRecord)}
	for _, node := range root.Content {
		c.convert(node, 0)
	}
	return c.json, c.failure
}

// linesAboveItem counts the lines that package frame put above an item of a list.
func linesAboveItem(document []byte) int {
	above, _, found := bytes.Cut(document, []byte("items:\n"))
	lines := bytes.Count(above, []byte("\n"))
	if found && lines <= 2 {
		return lines + 1
	}
	return 0
}

type yamlConverter struct {
	json    []byte
	line    int
	limit   int // on the size of json, which aliases can multiply
	failure reject.Reason
}

func (c *yamlConverter) convert(node *yaml.Node, depth int) {
	switch {
	case c.failure != "":
	case depth > rawjson.MaxDepth:
		c.failure = reject.TooDeep
	case len(c.json) > c.limit:
		c.failure = reject.Aliases
	case node.Kind == yaml.AliasNode:
		c.convert(node.Alias, depth+1)
	case node.Kind == yaml.SequenceNode:
		c.json = append(c.json, '[')
		for i, element := range node.Content {
			if i > 0 {
				c.json = append(c.json, ',')
			}
			c.convert(element, depth+1)
		}
		c.json = append(c.json, ']')
	case node.Kind == yaml.MappingNode:
		for ; c.line < node.Line; c.line++ {
			c.json = append(c.json, '\n')
		}
		c.json = append(c.json, '{')
		for i := 0; i+1 < len(node.Content); i += 2 {
			c.json = rawjson.AppendMember(c.json, node.Content[i].Value, nil)
			c.convert(node.Content[i+1], depth+1)
		}
		c.json = append(c.json, '}')
	default:
		c.json = appendScalar(c.json, node)
	}
}

func appendScalar(to []byte, node *yaml.Node) []byte {
	switch node.ShortTag() {
	case "!!null", "!!bool", "!!int", "!!float":
		if json.Valid([]byte(node.Value)) {
			return append(to, node.Value...)
		}
		var value any // spelt as only YAML spells it, such as ~ or 0644
		if node.Decode(&value) == nil {
			if text, err := json.Marshal(value); err == nil {
				return append(to, text...)
			}
		}
	}
	return rawjson.AppendString(to, node.Value)
}
