package render

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kubectlapf/kubectl-apf/internal/analysis/postmortem"
)

// colours is how many the style sheet has. It shares no factor with the number of textures, so that every pair is used.
const colours = 7

// textures tell clients apart without colour. Each is a path in a tile of 16 by 8.
var textures = []string{"M-8 12L24-4M-8 4L8-4M8 12L24 4", "", "M3 2h2M11 6h2", "M-8-4L24 12M-8 4L8 12M8-4L24 4", "M0 2h16M0 6h16"}

// fill is a colour with a texture.
type fill struct {
	ID, Colour int
	Texture    string
}

// palette gives a client the same fill in every chart. Fills repeat once all are taken.
type palette struct {
	fills []fill
	of    map[string]int
}

// newPalette gives the first fills to the culprits.
func newPalette(r *postmortem.Report) *palette {
	p := &palette{of: map[string]int{}}
	for i := range r.Incidents {
		for _, c := range r.Incidents[i].Diagnosis.Culprits {
			p.fillOf(c.Name())
		}
	}
	return p
}

func (p *palette) fillOf(client string) int {
	id, known := p.of[client]
	if !known {
		id = len(p.of) % (colours * len(textures))
		if p.of[client] = id; id == len(p.fills) {
			p.fills = append(p.fills, fill{id, id % colours, textures[id%len(textures)]})
		}
	}
	return id
}

// maxLayers bounds the clients that one chart names.
const maxLayers = colours

// layer is a client in a chart's stack.
type layer struct {
	Name    string
	Fill    int
	Culprit bool
}

// layers are from the bottom up: the culprits, and then those who held the most seats. No two have the same fill.
func (p *palette) layers(columns []postmortem.Column, culprits map[string]bool) (layers []layer) {
	held := map[string]int{}
	for _, column := range columns {
		for _, holder := range column.Holders {
			held[holder.Name] += holder.Seats
		}
	}
	ranked := slices.SortedFunc(maps.Keys(held), func(a, b string) int { return cmp.Or(held[b]-held[a], cmp.Compare(a, b)) })
	for _, culprit := range []bool{true, false} {
		for _, name := range ranked {
			if culprits[name] != culprit || len(layers) == maxLayers {
				continue
			}
			if id := p.fillOf(name); !slices.ContainsFunc(layers, func(l layer) bool { return l.Fill == id }) {
				layers = append(layers, layer{name, id, culprit})
			}
		}
	}
	return layers
}

// stacked is the seats of a column up to and including the given layers.
func stacked(column postmortem.Column, layers []layer) (seats int) {
	for _, holder := range column.Holders {
		if slices.ContainsFunc(layers, func(l layer) bool { return l.Name == holder.Name }) {
			seats += holder.Seats
		}
	}
	return seats
}
