package drill

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/test/lab"
)

// Suggestion is what suggest fix said.
type Suggestion struct {
	Summary string `json:"summary"`
	// Steps is the fix in brief, such as "isolate 2". It is empty if there is none, as is Manifest.
	Steps    string `json:"steps"`
	Manifest string `json:"manifest"`
	// Predicted are the victims' median latencies after it, in seconds, by user.
	Predicted map[string]float64 `json:"predicted"`
}

// SuggestFix runs the plugin on evidence, with no cluster.
func SuggestFix(ctx context.Context, plugin string, evidence ...string) (Suggestion, error) {
	cmd, stderr := exec.CommandContext(ctx, plugin, "suggest", "fix", "-o", "json"), new(bytes.Buffer)
	for _, path := range evidence {
		cmd.Args = append(cmd.Args, "--from", path)
	}
	cmd.Env, cmd.Stderr = append(os.Environ(), "KUBECONFIG="+os.DevNull), stderr
	// A refusal has an exit code of 1, and is a result too.
	output, ended := cmd.Output()
	s, err := readSuggestion(output)
	if err != nil {
		return s, fmt.Errorf("%s: %w: %s", cmd, errors.Join(ended, err), stderr)
	}
	return s, nil
}

// readSuggestion reads the JSON as a script would.
func readSuggestion(output []byte) (Suggestion, error) {
	var j struct {
		Summary, Manifest string
		Prediction        struct {
			Steps []struct {
				Recipe        string
				Seats, Shares int
			}
			Victims []struct {
				User  string
				After struct{ LatencySecondsP50 model.Maybe[float64] }
			}
		}
	}
	if err := json.Unmarshal(output, &j); err != nil {
		return Suggestion{}, err
	}
	var steps []string
	for _, step := range j.Prediction.Steps {
		steps = append(steps, strings.TrimSuffix(fmt.Sprint(step.Recipe, " ", step.Seats+step.Shares), " 0"))
	}
	s := Suggestion{Summary: j.Summary, Steps: strings.Join(steps, ", "), Manifest: j.Manifest, Predicted: map[string]float64{}}
	for _, victim := range j.Prediction.Victims {
		if median := victim.After.LatencySecondsP50; median.Known {
			s.Predicted[victim.User] = median.Value
		}
	}
	return s, nil
}

// SameObjects ignores the manifests' comments, which hold the predictions.
func (s Suggestion) SameObjects(other Suggestion) (bool, error) {
	ours, ourErr := lab.Objects(s.Manifest)
	theirs, theirErr := lab.Objects(other.Manifest)
	return reflect.DeepEqual(ours, theirs), errors.Join(ourErr, theirErr)
}
