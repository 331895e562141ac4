package web

import (
	"bytes"
	"context"
	"html"
	"regexp"
	"strings"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	goldhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"supercode/bus"
)

// The work of one text can grow with the square of its length, and a table pads
// each row to the width of its head. A text past one of these is shown as it is.
const (
	maxMarkdown = bus.MaxShownBody
	maxCells    = 50_000
)

// markdown has no parser for HTML or for link definitions, so both stay in the text where the owner can read them.
var markdown = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(
				util.Prioritized(parser.NewSetextHeadingParser(), 100),
				util.Prioritized(parser.NewThematicBreakParser(), 200),
				util.Prioritized(parser.NewListParser(), 300),
				util.Prioritized(parser.NewListItemParser(), 400),
				util.Prioritized(parser.NewCodeBlockParser(), 500),
				util.Prioritized(parser.NewATXHeadingParser(), 600),
				util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
				util.Prioritized(parser.NewBlockquoteParser(), 800),
				util.Prioritized(parser.NewParagraphParser(), 1000),
			),
			parser.WithInlineParsers(
				util.Prioritized(parser.NewCodeSpanParser(), 100),
				util.Prioritized(parser.NewLinkParser(), 200),
				util.Prioritized(parser.NewAutoLinkParser(), 300),
				util.Prioritized(parser.NewEmphasisParser(), 500),
			),
		)),
		goldmark.WithExtensions(extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)), extension.Strikethrough, extension.Linkify),
		goldmark.WithRendererOptions(goldhtml.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(imagesAsText{}, 0))),
	)
})

// sanitizer passes only what markdown should have made.
var sanitizer = sync.OnceValue(func() *bluemonday.Policy {
	policy := bluemonday.NewPolicy()
	policy.AllowElements("p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "blockquote", "ul", "ol", "li",
		"pre", "code", "em", "strong", "del", "table", "thead", "tbody", "tr", "th", "td")
	policy.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	policy.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	policy.AllowAttrs("class").Matching(regexp.MustCompile(`^language-[\w+#-]+$`)).OnElements("code")
	policy.AllowAttrs("href").OnElements("a")
	policy.AllowURLSchemes("http", "https")
	return policy.RequireNoReferrerOnLinks(true).AddTargetBlankToFullyQualifiedLinks(true)
})

// imagesAsText writes an image as it was typed, so that nothing is loaded.
type imagesAsText struct{}

func (imagesAsText) RegisterFuncs(funcs renderer.NodeRendererFuncRegisterer) {
	funcs.Register(ast.KindImage, func(w util.BufWriter, _ []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
		part := "!["
		if !entering {
			part = "](" + html.EscapeString(string(node.(*ast.Image).Destination)) + ")"
		}
		_, err := w.WriteString(part)
		return ast.WalkContinue, err
	})
}

// render gives HTML that is safe to put on the page.
func render(source string) string {
	var out bytes.Buffer
	if len(source) > maxMarkdown || possibleCells(source) > maxCells || markdown().Convert([]byte(source), &out) != nil {
		return "<pre><code>" + html.EscapeString(source) + "</code></pre>"
	}
	return sanitizer().Sanitize(out.String())
}

func possibleCells(source string) int {
	widest, rows := 0, 0
	for line := range strings.Lines(source) {
		widest, rows = max(widest, strings.Count(line, "|")), rows+1
	}
	return widest * rows
}

func renderAll(ctx context.Context, sources []string) ([]string, error) {
	rendered := make([]string, len(sources))
	for i, source := range sources {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		rendered[i] = render(source)
	}
	return rendered, nil
}
