package pipeline

import (
	"fmt"

	"go.yaml.in/yaml/v4"

	"github.com/planward/planward/api"
)

// ExportYAML writes a pipeline so that ParseYAML reads back the same, but for
// action ids and encrypted values, which it never writes.
func ExportYAML(def api.PipelineDefinition) ([]byte, error) {
	n := pipelineObject(&def).write()
	if len(def.Actions) == 0 {
		n.Content = append(n.Content, textNode("actions"), &yaml.Node{Kind: yaml.SequenceNode})
	}
	root := &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{n}}
	data, err := yaml.Dump(root, yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
	if err != nil {
		return nil, fmt.Errorf("write pipeline %s as YAML: %w", quote(def.Name), err)
	}
	return data, nil
}
