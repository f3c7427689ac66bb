package workload

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	want := &loadspec.Workload{
		Duration: time.Minute, CapSeats: true, WarmStart: true, Contention: &loadspec.Contention{Cores: 1.0 / 3, Delay: 1234567, Spread: 0.5}, Clients: sampleClients(),
	}
	want.Clients[0].Seats, want.Clients[0].Cores, want.Clients[0].Rate = 7, 0.1, 1e-7/3
	for _, name := range []string{"null", "1e3", "*a", "- b: [c", "d\nclients: []", "e\x1b[2J\u2028f", "# g", "<<"} {
		want.Clients = append(want.Clients, loadspec.Client{
			Name: name, Rate: 1, Seats: 1, ServiceTime: 1500,
			Copies: []model.Identity{model.Authenticated(name), model.Impersonated("system:node:n", name)},
		})
	}
	requests := []string{}
	for i := range want.Clients {
		want.Clients[i].Request = model.Request{IsResource: true, Verb: "list", Resource: "pods", Namespace: "a b"}
		requests = append(requests, want.Clients[i].Name)
	}
	data, err := Encode(want, Comments{Head: requests, Clients: requests})
	if err != nil {
		t.Fatal(err)
	}
	file, err := Parse("saved", data)
	if err != nil || strings.ContainsAny(string(data), "\x1b") {
		t.Fatalf("%v in\n%s", err, data)
	}
	for i := range file.Clients {
		if line := file.Clients[i].Line; line != "GET /api/v1/namespaces/a%20b/pods" {
			t.Errorf("the request is %s", line)
		}
		file.Clients[i].Request = want.Clients[i].Request
	}
	if got := file.Workload(0); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v\nfrom\n%s", got, want, data)
	}
}

func TestMistakesInWhatAFitAdds(t *testing.T) {
	const user = "user: system:serviceaccount:monitoring:scraper"
	for want, text := range map[string]string{
		"w:1: contention: cores is missing":     "contention: {delay: 1ms}\n" + sample,
		"w:1: contention: spread must be below": "contention: {cores: 2, spread: 1}\n" + sample,
		"w:1: contention: expected fields":      "contention: 8\n" + sample,
		"It belongs to contention":              "delay: 1ms\n" + sample,
		"w:1: capSeats must be true or false":   "capSeats: 3\n" + sample,
		"cores has no effect without":           edited("seats: 3", "cores: 1"),
		"users names every sender":              edited("seats: 3", "users: [a]"),
		"users must list at least one":          edited(user, "users: alice"),
		"users has an empty value":              edited(user, `users: [""]`),
		"users: user is missing":                edited(user, "users: [{groups: [a]}]"),
	} {
		if _, err := Parse("w", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestCreateLeavesAFileThatExists(t *testing.T) {
	path := filepath.Join(t.TempDir(), "load.yaml")
	first, second := Create(path, []byte("first")), Create(path, []byte("second"))
	if data, _ := os.ReadFile(path); first != nil || second == nil || string(data) != "first" {
		t.Errorf("got %v, then %v, and %q", first, second, data)
	}
}
