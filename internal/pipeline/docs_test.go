package pipeline

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/planward/planward/api"
)

func TestManual(t *testing.T) {
	t.Parallel()
	data, err := os.ReadFile("../../docs/pipelines.md")
	if err != nil {
		t.Fatal(err)
	}
	manual := string(data)

	pages := manual
	for _, name := range []string{"scripts.md", "terragrunt.md"} {
		data, err := os.ReadFile("../../docs/" + name)
		equal(t, nil, err)
		pages += string(data)
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(pages, -1)
	if len(examples) == 0 {
		t.Fatal("the manual has no examples")
	}
	for _, example := range examples {
		_, warnings := parseOne(t, example[1])
		equal(t, nil, warnings)
	}

	for _, o := range []object{
		pipelineObject(new(api.PipelineDefinition)), eventObject(new(api.Event)), variableObject(new(api.VariableDefinition)),
		conditionObject(new(api.Condition)), actionObject(new(api.ActionDefinition)), backendObject(new(api.Backend)), ruleObject(new(api.Rule)),
	} {
		for _, f := range o.fields {
			if !strings.Contains(manual, "`"+f.key+"`") && !strings.Contains(manual, "`backend."+f.key+"`") {
				t.Errorf("the manual lacks the key %s of %s", f.key, o.what)
			}
		}
	}
}
