package monitoring

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/cespare/xxhash/v2"
)

// maxLabelBytes is more than the longest name of a ServiceAccount.
const maxLabelBytes = 400

// Label is a name from the cluster as the value of a label. One that is too long, or is
// not printable UTF-8, is cut and mended, and ends in a hash that tells it from others.
func Label(name string) string {
	printable := func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}
	mended := strings.Map(printable, name[:min(len(name), maxLabelBytes)])
	if mended == name {
		return name
	}
	return fmt.Sprintf("%s~%016x", strings.ToValidUTF8(mended[:min(len(mended), maxLabelBytes)], ""), xxhash.Sum64String(name))
}
