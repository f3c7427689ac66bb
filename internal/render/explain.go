package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubectlapf/kubectl-apf/internal/explain"
	"github.com/kubectlapf/kubectl-apf/internal/model"
	"github.com/kubectlapf/kubectl-apf/internal/words"
)

// Answer writes the verdict on one request, and then the reason.
func (p *Page) Answer(a *explain.Answer) {
	var verdict table
	if a.BypassesAPF {
		p.line("%s", a.Bypass())
	} else {
		verdict.add("FlowSchema", fmt.Sprintf("%s (precedence %d)", a.FlowSchema.Value, a.Precedence.Value))
		verdict.add("Priority level", a.Level.Name+": "+a.Level.Seats())
		verdict.add("Flow", a.Flow()+inQueues(a.Queues))
		verdict.add("When it is full", a.WhenFull())
		verdict.add("Cost", cost(a.Cost))
		if savings := a.Cost.Savings(); savings != "" {
			verdict.add("Cheaper", savings)
		}
	}
	if a.Note != "" {
		verdict.add("Verification", a.Note)
	}
	p.table(verdict)
	if !a.BypassesAPF {
		p.gapLine()
		p.table(p.reasons(a))
	}
	p.gapLine()
	p.table(table{rows: [][]string{{"Request", a.Request.String()}, {"Identity", identity(a.Identity)}, {"Configuration", p.Source}}})
}

func cost(c *explain.Cost) string {
	if len(c.Lacks) == 0 {
		return c.String()
	}
	return c.String() + ". Give --object-" + strings.Join(c.Lacks, " and --object-")
}

func inQueues(hand []int) string {
	if len(hand) == 0 {
		return ""
	}
	text := ", in queues"
	if len(hand) == 1 {
		text = ", in queue"
	}
	for _, queue := range slices.Sorted(slices.Values(hand)) {
		text += " " + strconv.Itoa(queue)
	}
	return text
}

// nearMissLimit keeps the reason short among hundreds of similar schemas.
const nearMissLimit = 8

func (p *Page) reasons(a *explain.Answer) table {
	var reasons table
	for _, skip := range a.Skipped {
		if p.Wide || skip.NearMiss && len(reasons.rows) < nearMissLimit {
			reasons.add(gap+strconv.Itoa(skip.Precedence), "✗ "+skip.FlowSchema, skip.Reason)
		}
	}
	if hidden := len(a.Skipped) - len(reasons.rows); hidden > 0 {
		reasons.add("", fmt.Sprintf("✗ %d earlier", hidden), "for other subjects or requests (-o wide shows all)")
	}
	reasons.add(gap+strconv.Itoa(a.Precedence.Value), "✓ "+a.FlowSchema.Value, a.Matched.String())
	if tie := a.Tie(); tie != "" {
		reasons.add("", "", tie)
	}
	return reasons
}

func identity(id model.Identity) string {
	if len(id.Groups) == 0 {
		return id.User + ", in no group"
	}
	return id.User + ", in " + strings.Join(id.Groups, ", ")
}

// Routes writes every route of an identity.
func (p *Page) Routes(m *explain.RouteMap) {
	p.caption("%s has %s, in matching order:", m.User, words.Count(len(m.Routes), "route"))
	p.gapLine()
	routes := table{headers: []string{"PREC", "FLOWSCHEMA", "LEVEL", "REQUESTS"}}
	for _, route := range m.Routes {
		summary := route.Summary()
		if p.Wide && route.Example.Known {
			summary += " (such as " + route.Example.Value.String() + ")"
		}
		routes.add(strconv.Itoa(route.Precedence), route.FlowSchema, route.PriorityLevel, summary)
	}
	p.table(routes)
	if p.NoHeaders {
		return
	}

	var facts table
	described := map[string]bool{}
	for _, route := range m.Routes {
		if route.Level.Type != model.TypeExempt && !described[route.PriorityLevel] {
			described[route.PriorityLevel] = true
			facts.add("Priority level", route.PriorityLevel+": "+route.Level.Seats())
		}
	}
	for _, skip := range m.Skipped {
		if p.Wide || skip.NearMiss {
			facts.add("No route", skip.FlowSchema+": "+skip.Reason)
		}
	}
	for _, route := range m.Routes {
		if route.Note != "" {
			facts.add("Verification", route.Example.Value.String()+": "+route.Note)
		}
	}
	facts.add("Identity", identity(m.Identity))
	facts.add("Configuration", p.Source)
	p.gapLine()
	p.table(facts)
}
