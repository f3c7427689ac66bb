package render

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/diagnose"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/diff"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
	"github.com/kubectlapf/kubectl-apf/internal/analysis/usage"
	"github.com/kubectlapf/kubectl-apf/internal/model"
)

var reportStart = time.Date(2026, 3, 4, 5, 0, 0, 0, time.FixedZone("", 5*3600+1800)) // 23:30 UTC

func intoReport(seconds int) time.Time { return reportStart.Add(time.Duration(seconds) * time.Second) }

func floodIncident(culprit, victim, level string, from, to int) postmortem.Incident {
	return postmortem.Incident{Incident: diagnose.Incident{
		Start: intoReport(from), End: intoReport(to), Victims: []diagnose.Victim{{User: victim}, {User: victim}}, VictimCount: 2,
		Diagnosis: diagnose.Diagnosis{
			Kind: diagnose.KindFlood, Severity: diagnose.SeverityCritical, Level: &usage.Level{Name: level},
			Culprits:  []diagnose.Culprit{{Flow: &usage.Flow{User: culprit, Users: 1, Level: level}, Share: 0.75}},
			Isolation: &diagnose.Isolation{User: culprit},
		},
	}}
}

// floodReport lasts 100 s, with no sample between 59 and 80. From 20 to 40 the culprit holds 30 of 40 seats. The victim always holds 5, and others 5.
func floodReport(culprit, victim, level string) *postmortem.Report {
	chart := postmortem.Chart{Width: time.Second}
	for second := range 100 {
		c := postmortem.Column{Start: intoReport(second), Seats: model.Some(10), Limit: model.Some(40), Holders: []postmortem.Holder{{Name: victim, Seats: 5}}}
		if second >= 20 && second < 40 {
			c.Seats, c.Queued, c.Holders = model.Some(40), 50, append(c.Holders, postmortem.Holder{Name: culprit, Seats: 30})
		}
		if second < 60 || second >= 80 {
			chart.Columns = append(chart.Columns, c)
		}
	}
	change := postmortem.Change{Time: intoReport(35), Edits: []diff.Edit{{Kind: model.KindLevel, Name: level, Changes: []string{victim}}}}
	incident := floodIncident(culprit, victim, level, 20, 40)
	incident.Chart, incident.Changes = chart, []postmortem.Attempt{{Change: change}}
	incident.Senders.Programs = postmortem.Names{Top: []string{culprit}, Count: 1}
	return &postmortem.Report{
		Period:    postmortem.Period{Start: intoReport(0), End: intoReport(99)},
		Gaps:      []postmortem.Period{{Start: intoReport(59), End: intoReport(80)}},
		Incidents: []postmortem.Incident{incident, floodIncident(victim, culprit, "other", 90, 95)},
		Changes:   []postmortem.Change{change, {Time: intoReport(50), Edits: change.Edits}},
		Clients:   []postmortem.Client{{User: culprit, Level: level, Request: victim}},
		Levels:    []postmortem.Level{{Name: level, PeakDemand: 90, PeakQueued: 50, Chart: chart}},
	}
}

func momentReport(culprit, victim, level string) *postmortem.Report {
	r := floodReport(culprit, victim, level)
	r.Period, r.Gaps, r.Incidents = postmortem.Period{Start: intoReport(20), End: intoReport(20)}, nil, r.Incidents[:1]
	r.Incidents[0].Chart.Columns = r.Incidents[0].Chart.Columns[20:21]
	r.Levels[0].Chart = r.Incidents[0].Chart
	return r
}

func parsedReport(t *testing.T, r *postmortem.Report) (page []byte, root *html.Node) {
	t.Helper()
	page, err := ReportHTML(r)
	if err == nil {
		root, err = html.Parse(bytes.NewReader(page))
	}
	if err != nil {
		t.Fatal(err)
	}
	return page, root
}

// outline is a page's elements with the names of their attributes, and all of its text.
func outline(root *html.Node) (elements []string, text string) {
	for n := range root.Descendants() {
		if n.Type == html.TextNode {
			text += n.Data
			continue
		}
		elements = append(elements, n.Data)
		for _, a := range n.Attr {
			elements, text = append(elements, "@"+a.Key), text+a.Val
		}
	}
	return elements, text
}

func TestHostileNamesStayTextInHTML(t *testing.T) {
	for _, report := range []func(a, b, c string) *postmortem.Report{floodReport, momentReport} {
		_, tame := parsedReport(t, report("NAME-1", "NAME-2", "NAME-3"))
		wantElements, tameText := outline(tame)
		for _, name := range []string{`</title></svg><script>alert(1)</script>`, `"><img src=//example.com onerror=x>`, `' onload='x`, `<!--&amp;]]>{{.}}`, hostile + "\x00\xff"} {
			_, root := parsedReport(t, report(name+"1", name+"2", name+"3"))
			elements, text := outline(root)
			if !slices.Equal(elements, wantElements) {
				t.Errorf("%q changed the page's elements", name)
			}
			for _, n := range []string{"1", "2", "3"} {
				// A command has the name in the shell's quotes instead.
				if got, want := strings.Count(text, Clean(name)+n), strings.Count(tameText, "NAME-"+n)-strings.Count(tameText, "=NAME-"+n); got < want || want == 0 {
					t.Errorf("%q is there %d times, want %d", name+n, got, want)
				}
			}
			if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unprintable(r) }) {
				t.Errorf("%q left a control character", name)
			}
		}
	}
}

func TestHTMLRefersOnlyToItself(t *testing.T) {
	page, root := parsedReport(t, floodReport("a", "b", "low"))
	if found := regexp.MustCompile(`(?i)<(script|link|img|image|iframe|object|embed|form|base)\b|@import|@font-face|//|url\([^#]|\ssrc=|\son\w+=|ZgotmplZ`).Find(page); found != nil {
		t.Errorf("the page has %s", found)
	}
	ids, targets, policy := map[string]bool{}, []string{}, ""
	for n := range root.Descendants() {
		for _, a := range n.Attr {
			switch {
			case a.Key == "id":
				ids["#"+a.Val] = true
			case a.Key == "href", a.Key == "fill":
				targets = append(targets, strings.TrimSuffix(strings.TrimPrefix(a.Val, "url("), ")"))
			case a.Key == "content" && n.Attr[0].Val == "Content-Security-Policy":
				policy = a.Val
			}
		}
	}
	if missing := slices.DeleteFunc(slices.Clone(targets), func(id string) bool { return ids[id] }); len(missing) > 0 || len(targets) == 0 {
		t.Errorf("of %d references, these are not in the page: %v", len(targets), missing)
	}
	if !strings.HasPrefix(policy, "default-src 'none';") {
		t.Errorf("the policy is %q", policy)
	}
}

// A second is 10 units wide. Of 120 pixels for 40 seats, a seat has 3.
func TestChartGeometry(t *testing.T) {
	h := newHTMLReport(floodReport("z", "b", "low"))
	f := h.Figures[0].Figure
	seats, queue, rejected := f.Panels[0], f.Panels[1], f.Panels[2]
	for _, test := range []struct{ what, got, want string }{
		{"all seats", seats.Area, "M0 120V90H200V0H400V90H600V120Z" + "M800 120V90H1000V120Z"},
		{"the victim, on the culprit", seats.Bands[0].Path, "M0 120V105H200V15H400V105H600V120Z" + "M800 120V105H1000V120Z"},
		{"the culprit", seats.Bands[1].Path, "M0 120V120H200V30H400V120H600V120Z" + "M800 120V120H1000V120Z"},
		{"the limit", seats.Limit, "M0 0H600M800 0H1000"},
		{"50 of 50 waiting", queue.Area, "M0 36V36H200V0H400V36H600V36Z" + "M800 36V36H1000V36Z"},
		{"429s", rejected.Title + rejected.Area, "429s a second: unknown"},
		{"the legend", fmt.Sprint(f.Layers, f.Rest), "[{z 0 true} {b 1 false}]others"},
		{"the incident's legend", fmt.Sprint(h.Cards[0].Figure.Layers), "[{z 0 true} {b 1 false}]"},
		{"the level's incidents", fmt.Sprint(len(f.Incidents), f.Incidents[0].X, f.Incidents[0].Width, f.Incidents[0].Middle), "1 20% 20% 30%"},
		{"the gap", fmt.Sprint(f.Gaps[0].X, f.Gaps[0].Width), "60% 20%"},
		{"the changes", fmt.Sprint(f.Changes[0].X, f.Changes[1].X), "35% 50%"},
		{"the ticks", fmt.Sprint(f.Ticks[:3]), "[{0% 23:30:00 false} {15% 23:30:15 true} {30% 23:30:30 false}]"},
	} {
		if test.got != test.want {
			t.Errorf("%s: got %s, want %s", test.what, test.got, test.want)
		}
	}
}

func TestSparseSamplesAreJoinedButNotAcrossAGap(t *testing.T) {
	chart := postmortem.Chart{Width: time.Second}
	for _, second := range []int{0, 10, 20, 40, 50} {
		chart.Columns = append(chart.Columns, postmortem.Column{Start: intoReport(second), Limit: model.Maybe[int]{Value: 1, Known: second > 0}})
	}
	placed := timeScale{intoReport(0), intoReport(100)}.place(chart, []postmortem.Period{{Start: intoReport(20), End: intoReport(40)}})
	if got, want := (plot{placed, 100, 1000}).line(seatLimit), "M100 99H210M400 99H510"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOneMomentIsOneBar(t *testing.T) {
	h := newHTMLReport(momentReport("z", "b", "low"))
	if got, want := fmt.Sprint(*h.Cards[0].Figure.Moment), "{Seats in use in low: 40 of 40, with 50 requests waiting 100% 100% [{{z 0 true} 0% 75% 30} {{b 1 false} 75% 12.5% 5}]}"; got != want || len(h.Figures) > 0 {
		t.Errorf("got %s and %d more charts, want only %s", got, len(h.Figures), want)
	}
}

func TestAReportWithoutLevelsHasNoChart(t *testing.T) {
	page, _ := parsedReport(t, &postmortem.Report{Period: postmortem.Period{Start: intoReport(0), End: intoReport(99)}})
	if !bytes.Contains(page, []byte("<h1>No incident")) || bytes.Contains(page, []byte("<figure")) || bytes.Contains(page, []byte("<table")) {
		t.Errorf("got %s", page)
	}
}

// restlessDay has 400 incidents. The first 200 have charts, in which every number changes with every column.
func restlessDay() *postmortem.Report {
	user := func(n int) string { return fmt.Sprintf("system:serviceaccount:team-%d:controller", n) }
	chart := func(from, columns, width, culprit int) postmortem.Chart {
		c := postmortem.Chart{Width: time.Duration(width) * time.Second}
		for i := range columns {
			column := postmortem.Column{Start: intoReport(from + i*width), Seats: model.Some(70 + i%9), Limit: model.Some(80 + i%7), Queued: i * 37 % 200, RejectedPerSecond: model.Some(float64(i * 7 % 20))}
			column.Holders = []postmortem.Holder{{Name: user(culprit), Seats: 30 + i%11}, {Name: user(i % 5), Seats: 9}, {Name: user(5 + i%3), Seats: 7}}
			c.Columns = append(c.Columns, column)
		}
		return c
	}
	r := &postmortem.Report{Period: postmortem.Period{Start: intoReport(0), End: intoReport(86399)}, Levels: []postmortem.Level{{Name: "low", Chart: chart(0, 600, 144, 10)}}}
	for i := range 400 {
		incident := floodIncident(user(10+i), user(0), "low", i*210+40, i*210+160)
		if i < 200 {
			incident.Chart = chart(i*210, 200, 1, 10+i)
		}
		r.Incidents = append(r.Incidents, incident)
	}
	return r
}

func TestADayOfIncidentsStaysSmallAndLegible(t *testing.T) {
	r := restlessDay()
	if page, err := ReportHTML(r); err != nil || len(page) > 5<<20 {
		t.Errorf("%d bytes, %v", len(page), err)
	}
	h := newHTMLReport(r)
	for _, card := range h.Cards[:200] {
		fills := map[int]bool{}
		for _, l := range card.Figure.Layers {
			fills[l.Fill] = true
		}
		if layers := card.Figure.Layers; !layers[0].Culprit || len(fills) != len(layers) {
			t.Fatalf("incident %d has layers %v", card.Number, layers)
		}
	}
	marks := h.Figures[0].Figure.Incidents
	numbered := slices.DeleteFunc(slices.Clone(marks), func(m incidentMark) bool { return !m.Numbered })
	if len(marks) != 400 || len(numbered) < 12 {
		t.Errorf("%d marks, %d numbered", len(marks), len(numbered))
	}
	for i := 1; i < len(numbered); i++ {
		if room := numbered[i].Middle - numbered[i-1].Middle; room < 2*9*1000/630 {
			t.Errorf("numbers %d and %d are %s apart", numbered[i-1].Number, numbered[i].Number, room)
		}
	}
}
