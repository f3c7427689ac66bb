package render

import (
	"regexp"
	"strings"
	"testing"
)

func TestMarkdownPutsWhatCouldMeanSomethingInCode(t *testing.T) {
	const prose = "ci/runner holds 99% of its seats (list pods -A), at 02:10:05 for 1.5s: that's all."
	for text, want := range map[string]string{
		prose:                           prose,
		"@admin, a@example.com":         "`@admin`, `a@example.com`",
		"(https://example.com/a).":      "(`https://example.com/a`).",
		"www.example.com #12 OPS-7":     "`www.example.com` `#12` `OPS-7`",
		"![a](b) <img src=x> &lt;":      "`![a](b`) `<img` `src=x>` `&lt`;",
		"*a* _b_ ~c~ $d$ :+1: \\":       "`*a*` `_b_` `~c~` `$d$` `:+1`: `\\`",
		"`a ``b":                        "`` `a `` ``` ``b ```",
		`a|b \|@c`:                      "a\\|b `\\`\\|`@c`",
		"a\n# b\u202e":                  "`a\\n#` `b\\u202e`",
		"system:node:a":                 "`system:node:a`",
		"    indented":                  "indented",
		"- a":                           "`-` a",
		"+ a":                           "`+` a",
		"---":                           "`---`",
		"12) a":                         "`12)` a",
		"1. a":                          "`1.` a",
		"> a":                           "`>` a",
		"12 ServiceAccounts - 1. And +": "12 ServiceAccounts - 1. And +",
	} {
		if got := markdownLine(text); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestACommandCannotEndItsFence(t *testing.T) {
	var m markdown
	m.command("a '````\n'")
	if got, want := string(m.bytes()), "`````sh\na '````\\n'\n`````\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestHostileNamesStayTextInMarkdown(t *testing.T) {
	const name = "\n# @all|[a](https://example.com) <b>\x1b"
	tame, page := string(ReportMarkdown(floodReport("a", "b", "c"))), string(ReportMarkdown(floodReport(name+"a", name+"b", name+"c")))
	if strings.Count(page, "\n") != strings.Count(tame, "\n") || strings.Contains(page, "\x1b") || !strings.Contains(page, "`@all`") {
		t.Errorf("got %s", page)
	}
	outside := regexp.MustCompile("```sh\n.*\n```|`[^`\n]+`|\\\\\\|").ReplaceAllString(page, "")
	for _, mark := range []string{"|", "#", "@", "[", "<", "://", "`"} {
		if want := regexp.MustCompile("```sh\n.*\n```|`[^`\n]+`").ReplaceAllString(tame, ""); strings.Count(outside, mark) != strings.Count(want, mark) {
			t.Errorf("a name's %s is outside code in %s", mark, outside)
		}
	}
}
