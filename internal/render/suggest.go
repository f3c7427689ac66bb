package render

import (
	"encoding/json"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/admission"
	"github.com/kubectlapf/kubectl-apf/internal/suggest"
)

// commentWidth leaves room for "# " in 80 columns, and in the screen's gutter.
const commentWidth = 74

// Manifest writes a plan as commented YAML, in the API version that its target prefers.
func Manifest(plan *suggest.Plan) ([]byte, error) {
	var text strings.Builder
	comment := func(paragraphs ...string) {
		for _, paragraph := range paragraphs {
			for _, line := range Wrap(Clean(paragraph), commentWidth) {
				text.WriteString(strings.TrimRight("# "+line, " ") + "\n")
			}
		}
	}
	text.WriteString("---\n") // So that it can be appended to a file.
	comment(plan.Summary, "Written by kubectl apf suggest, for Kubernetes "+plan.After.Version.Release().String()+".")
	for i, object := range plan.Objects {
		document, err := objectYAML(object, plan.After.Version.PreferredAPIVersion())
		if err != nil {
			return nil, err
		}
		if i == 0 {
			comment("")
		} else {
			text.WriteString("---\n")
		}
		comment(object.Comments...)
		text.Write(document)
	}
	return []byte(text.String()), nil
}

func objectYAML(object suggest.Object, apiVersion string) ([]byte, error) {
	switch {
	case object.Role != nil:
		return YAML(object.Role)
	case object.Binding != nil:
		return YAML(object.Binding)
	}
	encoded, err := admission.Encode(object.Object, apiVersion)
	if err != nil {
		return nil, err
	}
	return YAML(json.RawMessage(encoded))
}
