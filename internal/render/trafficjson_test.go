package render

import (
	"strings"
	"testing"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/traffic"
)

func TestTrafficJSONInPiecesIsTheSameAsWhole(t *testing.T) {
	clients := []traffic.Client{{Share: traffic.Share{Name: "a\n  \"users\": [],\n\u202e"}}, {Users: []traffic.Part{}}}
	for _, r := range []*traffic.Report{
		{Users: clients, Groups: clients[1:], Moves: []traffic.Move{{Users: []traffic.Share{}}}},
		{Users: clients[:1], Groups: []traffic.Client{}},
	} {
		var got strings.Builder
		if err := WriteTrafficJSON(&got, r, r); err != nil {
			t.Fatal(err)
		}
		if want, err := JSON(r); err != nil || got.String() != string(want) {
			t.Errorf("got %s\nwant %s\n%v", &got, want, err)
		}
	}
}
