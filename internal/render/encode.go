package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"

	"sigs.k8s.io/yaml"
)

// JSON encodes a report, with nothing in it that a terminal would act on.
func JSON[T any](report T) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(report); err != nil {
		return nil, err
	}
	// The encoder escapes only the ASCII controls. Others can only be inside strings.
	safe := make([]byte, 0, encoded.Len())
	for _, r := range encoded.String() {
		if r > unicode.MaxASCII-1 && r <= 0xFFFF && unprintable(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = append(safe, string(r)...)
		}
	}
	return safe, nil
}

// YAML encodes a report with the fields of its JSON.
func YAML[T any](report T) ([]byte, error) {
	encoded, err := JSON(report)
	if err != nil {
		return nil, err
	}
	return yaml.JSONToYAML(encoded)
}
