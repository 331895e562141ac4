package web

import (
	"regexp"
	"strings"
	"testing"
)

func TestWhatAnAgentWroteStaysText(t *testing.T) {
	for source, want := range map[string]string{
		"**a** `<b>`":                         "<p><strong>a</strong> <code>&lt;b&gt;</code></p>",
		"<script>alert(1)</script>":           "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		"a <!-- hidden --> Vec<T>":            "<p>a &lt;!-- hidden --&gt; Vec&lt;T&gt;</p>",
		"[x]: hidden":                         "<p>[x]: hidden</p>",
		`![a](http://x.example/"<b>)`:         "<p>![a](http://x.example/&#34;&lt;b&gt;)</p>",
		"[a](javascript:alert(1)) [b](/main)": "<p>a b</p>",
		"[a](//x.example) [b](#key=00)":       "<p>a b</p>",
		"[a](https://x.example 'title')":      `<p><a href="https://x.example" rel="noreferrer noopener" target="_blank">a</a></p>`,
		"```\"><img\nx\n```":                  "<pre><code>x\n</code></pre>",
		"```diff\n+x\n```":                    "<pre><code class=\"language-diff\">+x\n</code></pre>",
		strings.Repeat("<", maxMarkdown+1):    "<pre><code>" + strings.Repeat("&lt;", maxMarkdown+1) + "</code></pre>",
	} {
		if got := strings.TrimSpace(render(source)); got != want {
			t.Errorf("%.80q gave %.200q, not %.200q", source, got, want)
		}
	}
}

func TestASmallTextMakesNoHugeTable(t *testing.T) {
	source := strings.Repeat("|a", 1000) + "\n" + strings.Repeat("|-", 1000) + "\n" + strings.Repeat("|\n", 1000)
	if got := render(source); len(got) > 2*len(source) {
		t.Errorf("%d bytes gave %d", len(source), len(got))
	}
}

// FuzzMarkdown checks that no text gives an element that runs or loads anything, or a link that is not to the web or to mail.
func FuzzMarkdown(f *testing.F) {
	f.Add("![a](http://x.example/a.png) <img src=x onerror=y> [b](javascript:c)\n\n|a|\n|-|\n|<svg>|")
	active := regexp.MustCompile(`(?i)<(script|img|svg|iframe|object|embed|style|link|form|video|audio|base|meta)\b|<[^>]* (on\w+|src|style)="`)
	links := regexp.MustCompile(`<a [^>]*href="([^"]*)"`)
	safe := regexp.MustCompile(`(?i)^(https?|mailto):`)
	f.Fuzz(func(t *testing.T, source string) {
		page := render(source)
		if active.MatchString(page) {
			t.Errorf("it gave %q", page)
		}
		for _, link := range links.FindAllStringSubmatch(page, -1) {
			if !safe.MatchString(link[1]) {
				t.Errorf("it links to %q", link[1])
			}
		}
	})
}
