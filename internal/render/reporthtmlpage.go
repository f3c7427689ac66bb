package render

import (
	_ "embed"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/net/html"
)

//go:embed reporthtml.css
var reportStyle string

func (h *htmlReport) document() *html.Node {
	document := element{&html.Node{Type: html.DocumentNode}}
	document.AppendChild(&html.Node{Type: html.DoctypeNode, Data: "html"})
	root := document.add("html", "lang", "en")
	head := root.add("head")
	head.add("meta", "charset", "utf-8")
	head.add("meta", "http-equiv", "Content-Security-Policy", "content", "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'")
	head.add("meta", "name", "viewport", "content", "width=device-width, initial-scale=1")
	head.add("title").text("API Priority and Fairness: " + h.Headline)
	head.add("style").AppendChild(&html.Node{Type: html.TextNode, Data: "\n" + reportStyle})

	body := root.add("body")
	h.addPatterns(body.add("svg", "class", "defs", "aria-hidden", "true").add("defs"))
	main := body.add("main")
	header := main.add("header")
	header.add("p", "class", "subject").text("API Priority and Fairness")
	header.add("h1").text(h.Headline)
	for _, remark := range h.Remarks {
		header.add("p", "class", "remark").text(remark)
	}
	h.addIndex(main)
	for i := range h.Cards {
		h.Cards[i].addTo(main)
	}
	h.addLevels(main)
	for _, t := range h.Tables {
		t.addTo(main.add("section"))
	}
	footer := main.add("footer")
	footer.add("p").text(strings.Join(h.Sources, " "))
	footer.add("p").text("Times are in UTC. Written by kubectl apf report.")
	return document.Node
}

func (h *htmlReport) addPatterns(defs element) {
	gap := defs.add("pattern", "id", "gap", "width", "12", "height", "6", "patternUnits", "userSpaceOnUse")
	gap.add("rect", "class", "paper", "width", "12", "height", "6")
	gap.add("path", "class", "gap-lines", "d", "M0 0L12 6M0 6L12 0")
	for _, f := range h.Fills {
		pattern := defs.add("pattern", "id", fmt.Sprint("fill", f.ID), "width", "16", "height", "8", "patternUnits", "userSpaceOnUse")
		pattern.add("rect", "class", fmt.Sprint("colour", f.Colour), "width", "16", "height", "8")
		if f.Texture != "" {
			pattern.add("path", "class", "texture", "d", f.Texture)
		}
	}
}

func incidentID(number int) string { return fmt.Sprint("incident-", number) }

func (h *htmlReport) addIndex(main element) {
	if len(h.Cards) < 2 {
		return
	}
	nav := main.add("nav", "aria-label", "Incidents")
	list := nav.add("ol")
	for i := range h.Cards {
		c := &h.Cards[i]
		link := list.add("li", "class", string(c.Diagnosis.Severity)).add("a", "href", "#"+incidentID(c.Number))
		link.add("span", "class", "number").text(strconv.Itoa(c.Number))
		link.add("span", "class", "what").text(c.What)
		link.add("span", "class", "when").text(c.When)
		link.add("span", "class", "severity").text(string(c.Diagnosis.Severity))
	}
	if len(h.Figures) > 0 {
		nav.add("a", "class", "skip", "href", "#period").text("The whole period")
	}
}

func (c *incidentCard) addTo(main element) {
	article := main.add("article", "id", incidentID(c.Number), "class", string(c.Diagnosis.Severity))
	title := article.add("h2")
	title.add("span", "class", "number").text(strconv.Itoa(c.Number))
	title.text(" ").add("span").text(c.What)
	when := article.add("p", "class", "when")
	when.add("span", "class", "severity").text(string(c.Diagnosis.Severity))
	when.text(" " + c.When)
	facts := article.add("dl")
	for _, f := range c.Facts {
		if f.Label != "" {
			facts.add("dt").text(f.Label)
		}
		if value := facts.add("dd").text(f.Text); f.Command != "" {
			value.add("code").text(f.Command)
		}
	}
	if c.Figure != nil {
		c.Figure.addTo(article)
	}
}

func (h *htmlReport) addLevels(main element) {
	if len(h.Figures) == 0 {
		return
	}
	section, title := main.add("section", "id", "period"), "The whole period"
	if h.Period.Duration() == 0 {
		title = "Levels"
	}
	section.add("h2").text(title)
	for _, level := range h.Figures {
		article := section.add("article")
		article.add("h3").text(level.Name)
		article.add("p", "class", "when").text(level.Summary)
		level.Figure.addTo(article)
	}
	if h.Uncharted > 0 {
		section.add("p", "class", "remark").text(fmt.Sprintf("Levels that had a queue or 429s, but have no chart here: %d.", h.Uncharted))
	}
}

func (t htmlTable) addTo(section element) {
	section.add("h2").text(t.Title)
	grid := section.add("table")
	headers := grid.add("thead").add("tr")
	for _, cell := range t.Headers {
		headers.add("th", "scope", "col", "class", classIf(cell.Numeric, "numeric")).text(cell.Text)
	}
	body := grid.add("tbody")
	for _, cells := range t.Rows {
		row := body.add("tr")
		for _, cell := range cells {
			row.add("td", "data-header", cell.Header, "class", classIf(cell.Numeric, "numeric")).text(cell.Text)
		}
	}
}
