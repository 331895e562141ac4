package codex

import (
	"context"
	"slices"
	"strings"

	"supercode/bus/wire/jsonrpc"
)

// sigil begins a mention. Codex runs the skill that `$name` or `[$name](path)` names, as a slash command would.
const sigil = "$"

// literal gives text as input that runs no skill. Codex looks for mentions in
// each part alone, so a part ends between the sigil and the name. The model
// gets every byte, and text that names no skill stays in one part.
func literal(ctx context.Context, peer *jsonrpc.Peer, cwd, text string) ([]part, error) {
	var skills []string
	if strings.Contains(text, sigil) {
		type skill struct{ Name string }
		params := struct {
			Cwds []string `json:"cwds"`
		}{[]string{cwd}}
		listed, err := jsonrpc.Call[struct{ Data []struct{ Skills []skill } }](ctx, peer, "skills/list", params)
		if err != nil {
			return nil, err
		}
		for _, dir := range listed.Data {
			for _, s := range dir.Skills {
				skills = append(skills, s.Name)
			}
		}
	}
	var input []part
	start, end := 0, 0
	for piece := range strings.SplitAfterSeq(text, sigil) {
		end += len(piece)
		named := slices.ContainsFunc(skills, func(name string) bool { return strings.HasPrefix(text[end:], name) })
		if end > start && (named || strings.HasSuffix(piece, "["+sigil) || end == len(text)) {
			input, start = append(input, part{Type: "text", Text: text[start:end]}), end
		}
	}
	return input, nil
}
