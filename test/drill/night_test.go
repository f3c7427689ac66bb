package drill

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/kubectlapf/kubectl-apf/internal/cli"
)

// The fixture is a night on 1.34.3, with the truth from that server's own log. The logs have every request from
// the start of the recording until 20 s after the last load, with short audit IDs and without some unread fields.
func TestTheReportOfARecordedNight(t *testing.T) {
	const dir = "testdata/night"
	t.Setenv("KUBECONFIG", os.DevNull)
	truth, err := ReadIncident(filepath.Join(dir, "truth.json"))
	if err != nil {
		t.Fatal(err)
	}
	for _, files := range []string{"night.apf.gz", "audit.log.gz", "audit.log.gz server.log.gz", "night.apf.gz audit.log.gz server.log.gz"} {
		t.Run(files, func(t *testing.T) {
			args := []string{"report", "-o", "json"}
			for file := range strings.FieldsSeq(files) {
				args = append(args, filepath.Join(dir, file))
			}
			var out, errOut bytes.Buffer
			if code := cli.Run(t.Context(), args, genericiooptions.IOStreams{In: strings.NewReader(""), Out: &out, ErrOut: &errOut}); code != 0 {
				t.Fatalf("exit code %d: %s", code, &errOut)
			}
			reported, err := ReadReport(out.Bytes())
			if err != nil {
				t.Fatal(err)
			}
			verdict := truth.Judge(reported)
			if !verdict.Passes() {
				t.Errorf("%+v\nof %+v", verdict, reported)
			}
			for _, f := range verdict.Findings {
				if f.Unnamed && strings.Contains(files, "night.apf.gz") {
					t.Error("the recording has the webhook's name, and the report lacks it")
				}
			}
		})
	}
}
