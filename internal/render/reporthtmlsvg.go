package render

import (
	"fmt"
	"strconv"
)

func (l layer) paint() string { return fmt.Sprintf("url(#fill%d)", l.Fill) }

func (f *figure) addTo(parent element) {
	e := parent.add("figure")
	if f.Moment != nil {
		f.addBar(e)
	} else {
		f.addChart(e.add("svg", "class", "chart", "height", strconv.Itoa(f.Height), "role", "img", "aria-label", f.Description))
	}
	caption := e.add("figcaption")
	if f.addLegend(caption.add("ul")); f.Caption != "" {
		caption.add("p").text(f.Caption)
	}
}

func (f *figure) addLegend(list element) {
	for _, l := range f.Layers {
		item := list.add("li", "class", classIf(l.Culprit, "culprit"))
		item.add("svg", "class", "key").add("rect", "width", "22", "height", "12", "fill", l.paint(), "class", classIf(!l.Culprit, "bystanders"))
		if label := item.add("span").text(l.Label()); l.Culprit {
			label.text(" ").add("em").text("cause")
		}
	}
	key := func(label string) element {
		item := list.add("li")
		svg := item.add("svg", "class", "key")
		item.text(label)
		return svg
	}
	if f.Rest != "" {
		key(f.Rest).add("g", "class", "bystanders").add("rect", "class", "rest", "width", "22", "height", "12")
	}
	if f.Limited {
		line := "M0 6h22"
		if f.Moment != nil {
			line = "M11 0v12"
		}
		key("seat limit").add("path", "class", "limit", "d", line)
	}
	if len(f.Changes) > 0 {
		key("configuration change").add("path", "class", "change", "d", "M11 0l6 6-6 6-6-6z")
	}
	if len(f.Gaps) > 0 {
		key("no evidence").add("rect", "width", "22", "height", "12", "fill", "url(#gap)")
	}
}

func (f *figure) addBar(e element) {
	m := f.Moment
	e.add("p", "class", "title").text(m.Title)
	svg := e.add("svg", "class", "bar", "height", "36", "role", "img", "aria-label", f.Description)
	svg.add("rect", "class", "track", "y", "4", "width", "100%", "height", "28")
	svg.add("g", "class", "bystanders").add("rect", "class", "rest", "y", "4", "width", m.Total.String(), "height", "28")
	for _, p := range m.Parts {
		svg.add("rect", "class", "paper", "x", p.X.String(), "y", "4", "width", p.Width.String(), "height", "28")
		svg.add("rect", "x", p.X.String(), "y", "4", "width", p.Width.String(), "height", "28", "fill", p.paint(), "class", classIf(!p.Culprit, "bystanders")).
			add("title").text(fmt.Sprintf("%s: %d", p.Label(), p.Seats))
	}
	if f.Limited {
		svg.add("line", "class", "limit", "x1", m.Limit.String(), "x2", m.Limit.String(), "y2", "36")
	}
}

func (f *figure) addChart(svg element) {
	for _, i := range f.Incidents {
		g := svg.add("g", "class", string(i.Severity))
		g.add("title").text(i.Title)
		g.add("rect", "class", "during", "x", i.X.String(), "y", "20", "width", i.Width.String(), "height", strconv.Itoa(f.Marked()))
		g.add("rect", "class", "span", "x", i.X.String(), "y", "20", "width", i.Width.String(), "height", "3")
		if i.Numbered {
			g.add("a", "href", "#"+incidentID(i.Number), "class", classIf(i.Minor, "minor")).
				add("text", "class", "mark", "x", i.Middle.String(), "y", "15").text(strconv.Itoa(i.Number))
		}
	}
	for i := range f.Panels {
		if p := &f.Panels[i]; p.Height > 0 {
			p.addTo(svg.add("g", "transform", fmt.Sprintf("translate(0 %d)", p.Y)), f.Gaps)
		}
	}
	for _, c := range f.Changes {
		change := svg.add("svg", "class", "free", "x", c.X.String())
		change.add("title").text(c.Title)
		change.add("path", "class", "changed", "d", fmt.Sprint("M0 24V", f.Bottom))
		change.add("path", "class", "change", "d", "M0 16l6 6-6 6-6-6z")
	}
	for i := range f.Panels {
		svg.add("text", "class", "title", "y", strconv.Itoa(f.Panels[i].Y), "dy", "-7").text(f.Panels[i].Title)
	}
	axis := svg.add("g", "transform", fmt.Sprintf("translate(0 %d)", f.Bottom))
	axis.add("line", "class", "axis", "x2", "100%")
	for _, t := range f.Ticks {
		axis.add("line", "class", "axis", "x1", t.X.String(), "x2", t.X.String(), "y2", "4")
		axis.add("text", "class", "time"+classIf(t.Minor, " minor"), "x", t.X.String(), "y", "18").text(t.Label)
	}
}

func (p *panel) addTo(g element, gaps []mark) {
	for _, line := range p.Grid {
		y := strconv.Itoa(line.Y)
		g.add("line", "class", "grid", "x2", "100%", "y1", y, "y2", y)
		g.add("text", "class", "value", "x", "-6", "y", y, "dy", "4").text(line.Label)
	}
	height := strconv.Itoa(p.Height)
	svg := g.add("svg", "class", "free", "height", height, "viewBox", "0 0 1000 "+height, "preserveAspectRatio", "none")
	behind := svg.add("g", "class", classIf(p.Class == "rest", "bystanders"))
	behind.add("path", "class", p.Class, "d", p.Area)
	for _, b := range p.Bands {
		parent := behind
		if b.Culprit {
			parent = svg
		}
		parent.add("path", "fill", b.paint(), "d", b.Path).add("title").text(b.Label())
	}
	if p.Limit != "" {
		svg.add("path", "class", "limit", "d", p.Limit)
	}
	for _, gap := range gaps {
		g.add("rect", "x", gap.X.String(), "width", gap.Width.String(), "height", height, "fill", "url(#gap)").add("title").text(gap.Title)
	}
}
