package render

import (
	"slices"

	"golang.org/x/net/html"
)

// element is a node of a page being built. Its text and attributes are cleaned, and html.Render escapes them.
// A template would do too, but its use of reflection keeps the linker from dropping 9 MB of unused methods.
type element struct{ *html.Node }

// add appends a child, with pairs of an attribute's name and value. One with an empty value is left out.
func (e element) add(tag string, attributes ...string) element {
	child := &html.Node{Type: html.ElementNode, Data: tag}
	for pair := range slices.Chunk(attributes, 2) {
		if pair[1] != "" {
			child.Attr = append(child.Attr, html.Attribute{Key: pair[0], Val: Clean(pair[1])})
		}
	}
	e.AppendChild(child)
	return element{child}
}

// text appends text, and gives the element back.
func (e element) text(text string) element {
	e.AppendChild(&html.Node{Type: html.TextNode, Data: Clean(text)})
	return e
}

func classIf(applies bool, class string) string {
	if applies {
		return class
	}
	return ""
}
