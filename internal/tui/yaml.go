package tui

import (
	"strings"

	flowcontrol "k8s.io/api/flowcontrol/v1"
	"sigs.k8s.io/yaml"

	"github.com/kubectlapf/kubectl-apf/internal/model"
)

// Objects are shown as the model holds them, in v1, and like kubectl without their managed fields.

func schemaYAML(schema *model.Schema) reply {
	object := *schema.FlowSchema
	object.APIVersion, object.Kind, object.ManagedFields = flowcontrol.SchemeGroupVersion.String(), "FlowSchema", nil
	return yamlReply(object.Name, object)
}

func levelYAML(level *model.Level) reply {
	object := *level.PriorityLevelConfiguration
	object.APIVersion, object.Kind, object.ManagedFields = flowcontrol.SchemeGroupVersion.String(), "PriorityLevelConfiguration", nil
	return yamlReply(object.Name, object)
}

func objectYAML(config *model.Config, ref model.Ref) reply {
	if schema := config.Schema(ref.Name); schema != nil && ref.Kind == model.KindSchema {
		return schemaYAML(schema)
	}
	if level := config.Level(ref.Name); level != nil && ref.Kind == model.KindLevel {
		return levelYAML(level)
	}
	return reply{notice: ref.Name + " is not in the configuration."}
}

// yamlReply opens an object as YAML.
func yamlReply[T any](title string, object T) reply {
	document, err := yaml.Marshal(object)
	if err != nil {
		return reply{notice: "Cannot write " + title + " as YAML: " + err.Error()}
	}
	lines := yamlLines(document)
	return reply{open: &pager{title: title, content: func(int) []line { return lines }}}
}

func yamlLines(document []byte) (lines []line) {
	for row := range strings.SplitSeq(strings.TrimSpace(string(document)), "\n") {
		if strings.HasPrefix(row, "#") {
			lines = append(lines, line{spaces(gutter), {row, faint}})
		} else if end := strings.Index(row+" ", ": "); end >= 0 {
			lines = append(lines, line{spaces(gutter), {row[:end+1], accent}, {row[end+1:], plain}})
		} else {
			lines = append(lines, line{spaces(gutter), {row, plain}})
		}
	}
	return lines
}
