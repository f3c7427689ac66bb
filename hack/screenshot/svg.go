package main

import (
	"fmt"
	"html"
	"strings"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/vt"
)

const (
	cellWidth, cellHeight, margin = 9, 20, 14
	foreground, background        = "#d8dee9", "#1b1f27"
)

// palette is the first eight of a terminal's colours; the bright ones repeat them.
var palette = [8]string{"#4c566a", "#ff6b72", "#8fd18a", "#f0c674", "#7aa6f0", "#c792ea", "#6fd0dc", foreground}

func svg(screen *vt.Emulator) string {
	var b strings.Builder
	fmt.Fprintf(&b, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" `+
		`font-family="Menlo,'DejaVu Sans Mono',Consolas,monospace" font-size="15">`+"\n",
		columns*cellWidth+2*margin, rows*cellHeight+2*margin)
	fmt.Fprintf(&b, `<rect width="100%%" height="100%%" rx="8" fill="%s"/>`+"\n", background)
	for y := range rows {
		for x := range columns {
			drawCell(&b, screen.CellAt(x, y), margin+x*cellWidth, margin+y*cellHeight)
		}
		b.WriteString("\n")
	}
	return b.String() + "</svg>\n"
}

// drawCell places each character itself, and draws blocks as shapes, so that the grid holds in any font.
func drawCell(b *strings.Builder, cell *uv.Cell, x, y int) {
	colour, style := foreground, ""
	if basic, ok := cell.Style.Fg.(ansi.BasicColor); ok {
		colour = palette[basic%8]
	}
	block := func(height int, style string) {
		fmt.Fprintf(b, `<path d="M%d %dh%dv-%dh-%[3]dz" fill="%[5]s" shape-rendering="crispEdges"%s/>`, x, y+cellHeight-2, cellWidth, height, colour, style)
	}
	const full = cellHeight - 4
	if cell.Style.Attrs&uv.AttrReverse != 0 {
		block(full, "")
		colour = background
	}
	if cell.Style.Attrs&uv.AttrFaint != 0 {
		style = ` opacity=".6"`
	}
	switch text := cell.Content; {
	case strings.TrimSpace(text) == "":
	case text == "░":
		block(full, ` opacity=".15"`)
	case text >= "▁" && text <= "█":
		block(int([]rune(text)[0]-'▁'+1)*full/8, style)
	default:
		if cell.Style.Attrs&uv.AttrBold != 0 {
			style += ` font-weight="bold"`
		}
		fmt.Fprintf(b, `<text x="%d" y="%d" fill="%s"%s>%s</text>`, x, y+cellHeight-5, colour, style, html.EscapeString(text))
	}
}
