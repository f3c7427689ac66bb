package render

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/traffic"
)

// WriteTrafficJSON writes what JSON gives for a report that embeds r, but a client at a time.
// Thousands of clients come to tens of megabytes, which JSON would hold three times over.
func WriteTrafficJSON[T any](w io.Writer, report T, r *traffic.Report) error {
	users, groups := r.Users, r.Groups
	r.Users, r.Groups = []traffic.Client{}, []traffic.Client{}
	outline, err := JSON(report)
	if r.Users, r.Groups = users, groups; err != nil {
		return err
	}
	lists := map[string][]traffic.Client{"  \"users\": [],\n": users, "  \"groups\": [],\n": groups}
	// Flush reports any error of a write.
	out := bufio.NewWriter(w)
	for line := range bytes.Lines(outline) {
		clients := lists[string(line)]
		if len(clients) == 0 {
			_, _ = out.Write(line)
			continue
		}
		separator := string(bytes.TrimSuffix(line, []byte("],\n")))
		for i := range clients {
			encoded, err := JSON(&clients[i])
			if err != nil {
				return err
			}
			_, _ = fmt.Fprintf(out, "%s\n    %s", separator, bytes.ReplaceAll(bytes.TrimSpace(encoded), []byte("\n"), []byte("\n    ")))
			separator = ","
		}
		_, _ = out.WriteString("\n  ],\n")
	}
	return out.Flush()
}
