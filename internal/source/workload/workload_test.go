package workload

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/kubectlapf/kubectl-apf/internal/loadspec"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/source/yamldoc"
)

const sample = `duration: 1m
clients:
- name: scraper
  user: system:serviceaccount:monitoring:scraper
  request: list pods -A
  ratePerSecond: 200
  serviceTime: 300ms
- name: nodes
  user: system:node:n
  groups: [system:nodes]
  request: PUT /api/v1/nodes/n/status
  concurrency: 10
  arrivals: even
  serviceTime: 300ms
  seats: 3
  start: 5s
  stop: 50s
  copies: 2
  timeout: 4s
  retries: true
`

func sampleClients() []loadspec.Client {
	nodeGroups := []string{"system:nodes", "system:authenticated"}
	return []loadspec.Client{{
		Name: "scraper", Rate: 200, ServiceTime: 300 * time.Millisecond,
		Copies: []model.Identity{{
			User:   "system:serviceaccount:monitoring:scraper",
			Groups: []string{"system:serviceaccounts", "system:serviceaccounts:monitoring", "system:authenticated"},
		}},
	}, {
		Name: "nodes", Concurrency: 10, Arrivals: loadspec.Even, ServiceTime: 300 * time.Millisecond,
		Copies: []model.Identity{{User: "system:node:n-1", Groups: nodeGroups}, {User: "system:node:n-2", Groups: nodeGroups}},
		Seats:  3, Start: 5 * time.Second, Stop: 50 * time.Second, Timeout: 4 * time.Second, Retries: 10,
	}}
}

func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }

func TestSpellingsMeanTheSame(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(edited("\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	const inJSON = `{"duration": "60s", "clients": [
	{"name": "scraper", "user": "system:serviceaccount:monitoring:scraper", "groups": null,
	 "request": "list pods -A", "ratePerSecond": 2e2, "serviceTime": "0.3s"},
	{"name": "nodes", "user": "system:node:n", "groups": ["system:nodes"], "request": "PUT \/api\/v1\/nodes\/n\/status",
	 "concurrency": 10.0, "arrivals": "even", "serviceTime": "300ms", "seats": 3, "start": "5s", "stop": "50s",
	 "copies": 2, "timeout": "4s", "retries": 10}]}`
	for name, text := range map[string]string{
		"plain":    sample,
		"BOM":      "\ufeff" + sample,
		"CRLF":     edited("\n", "\r\n"),
		"UTF-16":   utf16,
		"comments": "# A load.\n---\n" + edited("\n", " # why\n") + "---\n# The end.\n",
		"alias":    edited("200\n  serviceTime: 300ms", "200\n  serviceTime: &t 300ms", "even\n  serviceTime: 300ms", "even\n  serviceTime: *t"),
		"merge":    edited("- name: scraper", "- &first\n  name: scraper", "even\n  serviceTime: 300ms", "even\n  <<: *first\n  ratePerSecond:"),
		"numbers":  edited("200", `"200"`, "concurrency: 10", "concurrency: 010", "true", "yes", "even", "Even"),
		"JSON":     inJSON,
	} {
		t.Run(name, func(t *testing.T) {
			file, err := Read(Stdin, strings.NewReader(text))
			if err != nil {
				t.Fatal(err)
			}
			want := &loadspec.Workload{Duration: time.Minute, Seed: 7, Clients: sampleClients()}
			if got := file.Workload(7); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
			if line := file.Clients[1].Line; line != "PUT /api/v1/nodes/n/status" {
				t.Errorf("request %q", line)
			}
		})
	}
}

func TestJSONEscapesThatYAMLLacks(t *testing.T) {
	file, err := Parse("w", []byte(`{"duration": "1s", "clients": [
		{"name": "\ud83d\ude80", "user": "u", "request": "/healthz", "ratePerSecond": 1, "serviceTime": "1s"}]}`))
	if err != nil || file.Clients[0].Name != "🚀" {
		t.Errorf("got %+v, %v", file, err)
	}
}

func TestAnAccentHasOneSpelling(t *testing.T) {
	file, err := Parse("w", []byte(edited("name: nodes", "name: cafe\u0301")))
	if err != nil || file.Clients[1].Name != "caf\u00e9" {
		t.Errorf("got %+v, %v", file, err)
	}
}

func TestFaultsNameTheLineClientAndField(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for _, test := range []struct{ text, want string }{
		{edited("ratePerSecond", "ratePerSec"), "w:6: client \"scraper\": unknown field \"ratePerSec\"\nThe nearest is ratePerSecond."},
		{edited("ratePerSecond", "qps"), "The nearest is ratePerSecond."},
		{edited("seats", "Seats"), "w:15: client \"nodes\": unknown field \"Seats\"\nThe nearest is seats."},
		{edited("duration", "durations"), "w:1: unknown field \"durations\"\nThe nearest is duration."},
		{edited("  stop", "  duration"), "It belongs to the whole workload"},
		{edited("  retries", "retries"), "It belongs to a client"},
		{"# A load.\n---\n" + edited("stop", "start"), `w:19: client "nodes": start is given again, after line 18`},
		{edited("4s", "4"), `w:19: client "nodes": timeout has no unit: 4`},
		{edited("1m", "60"), "w:1: duration has no unit: 60"},
		{edited("4s", "4 s"), "timeout must be a duration"},
		{edited("4s", "-4s"), "timeout is negative"},
		{edited("4s", "25h"), "timeout is 25h, past the limit of 24h"},
		{edited("4s", "99999999999h"), "timeout is 99999999999h, past the limit of 24h"},
		{edited("300ms", "0s"), `w:7: client "scraper": serviceTime is zero`},
		{edited("200", "-200"), `w:6: client "scraper": ratePerSecond is negative`},
		{edited("200", "0"), "ratePerSecond is zero"},
		{edited("200", ".nan"), "ratePerSecond must be a number"},
		{edited("200", "NaN"), "ratePerSecond must be a number"},
		{edited("200", "1,000"), "ratePerSecond must be a number"},
		{edited("200", "1e999"), "ratePerSecond is 1e999, past the limit"},
		{edited("seats: 3", "seats: 2.5"), "seats must be a whole number"},
		{edited("seats: 3", "seats: [3]"), "seats has a list where one value belongs"},
		{edited("seats: 3", "ratePerSecond: 3"), `client "nodes": concurrency and ratePerSecond are both given`},
		{edited("  concurrency: 10\n", ""), `w:8: client "nodes": ratePerSecond or concurrency is missing`},
		{edited("name: nodes", "name: scraper"), `w:8: client "scraper": name "scraper" is that of client 1 too`},
		{edited("name: nodes\n  ", ""), "w:8: client 2: name is missing"},
		{edited("system:node:n", `""`), "user has an empty value"},
		{edited("[system:nodes]", "system:nodes"), "groups must be a list"},
		{edited("[system:nodes]", "[[a]]"), `w:10: client "nodes": groups has a list where one value belongs`},
		{edited("even", "poison"), "The nearest is poisson"},
		{edited("start: 5s", "start: 1m"), "start is 1m0s, and arrivals end at 1m0s"},
		{edited("50s", "5s"), "stop is 5s, which is not after the start"},
		{edited("true", "often"), "retries must be true, false or a number"},
		{edited("true", "11"), "retries is 11, past the limit of 10"},
		{edited("system:node:n", "system:anonymous"), "there is only one system:anonymous"},
		{edited("copies: 2", "copies: 100000"), "copies of all clients come to more than the limit of 100000"},
		{edited("seats: 3", "<<: 3"), "<< merges fields"},
		{edited("list pods -A", strings.Repeat("x", yamldoc.MaxTextBytes+1)), "request is longer than the limit"},
		{edited("  seats", "\tseats"), "Indent with spaces"},
		{"duration: 1s\nclients: []", "clients is missing or empty"},
		{"duration: 1s\nclients: {name: a}", "clients must be a list"},
		{"duration: 1s\nclients: [a]", "w:2: client 1: expected fields"},
		{"duration: 1s\nclients: [" + strings.Repeat("a,", maxClients+1) + "]", "more than the limit of 5000"},
		{"duration: 1s\nclients: [&a {<<: *a}]", "aliases expand past the limit"},
		{"# Nothing.\n", "w is empty"},
		{"kind: FlowSchema", "is a Kubernetes object"},
		{sample + "---\n" + sample, "w:22: a second document"},
		{bomb, "aliases expand past the limit"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), "nests deeper than the limit"},
		{sample + strings.Repeat("#", maxBytes), "larger than the limit of 2 MiB"},
	} {
		if _, err := Read(Stdin, strings.NewReader(test.text)); err == nil || !strings.Contains(strings.ReplaceAll(err.Error(), "stdin", "w"), test.want) {
			t.Errorf("got %v\nwant %s", err, test.want)
		}
	}
}
