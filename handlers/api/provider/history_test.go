package provider

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/remote"
)

func randomOutputs(random *rand.Rand) (outputs []bus.Output) {
	texts := []string{"", " ", "word", "\n\ndata: x\n\n", `"\`, "日本語🙂", "<&>\x00\u2028"}
	kinds := []bus.OutputKind{
		bus.TextDelta, bus.TextDelta, bus.ThinkingDelta, bus.ThinkingTitle, bus.ToolStarted, bus.ToolEnded,
		bus.Compacted, bus.RequestRaised, bus.RequestClosed, bus.RuntimeEnded, bus.TurnBegan,
	}
	for range random.IntN(12) {
		kind := kinds[random.IntN(len(kinds))]
		// Some runs are longer than a chunk of the turn log.
		for range []int{1, 1, 1, 2, 3, 3, 7, 300}[random.IntN(8)] {
			text := texts[random.IntN(len(texts))]
			tool := &bus.Tool{ID: fmt.Sprint(len(outputs)), Name: "Bash", Input: encode([]string{text}), Output: text, Failed: random.IntN(2) == 0}
			outputs = append(outputs, bus.Output{Kind: kind, Text: text, Tool: tool, Approval: &bus.Approval{ID: "a-answered"}})
		}
	}
	return outputs
}

func TestHistoryEqualsTheJoinedStream(t *testing.T) {
	r := newRig(t, 1<<30)
	for seed := range uint64(6) {
		random, agent, want := rand.New(rand.NewPCG(seed, 0)), r.newAgent(), remote.Events{}
		for n := range 1 + random.IntN(3) {
			text := fmt.Sprint("turn ", seed, n)
			events := must.Have(r.turn(agent, text, randomOutputs(random)))
			if diff := cmp.Diff(events, must.Have(r.turn(agent, text, nil))); diff != "" {
				t.Fatalf("seed %d: a retry differs:\n%s", seed, diff)
			}
			want = append(want, events.Transcript(text)...)
		}
		whole := must.Have(r.app.Call(t.Context(), "agent.history", remote.Params{AgentID: agent}))
		limit := 1 + len(want)/(1+random.IntN(8))
		if diff := cmp.Diff(want, whole.Events) + cmp.Diff(want, must.Have(r.app.Pages(t.Context(), agent, limit))); diff != "" || *whole.Truncated {
			t.Fatalf("seed %d, pages of %d: truncated is %t, and the history differs by:\n%.3000s", seed, limit, *whole.Truncated, diff)
		}
	}
}

// fill gives an agent that many events of history, four a turn.
func (r *rig) fill(agent string, events int, output string) {
	tool := &bus.Tool{ID: "call", Name: "Bash", Output: output}
	for n := range events / 4 {
		r.appendTurn(agent, bus.Input{ID: fmt.Sprint(n), Text: fmt.Sprint("turn ", n)}, []bus.Output{
			{Kind: bus.ToolStarted, Tool: tool}, {Kind: bus.ToolEnded, Tool: tool}, {Kind: bus.TextDelta, Text: "do"}, {Kind: bus.TextDelta, Text: "ne"},
		})
	}
}

func TestPagesAreCappedAndATrimmedHistorySaysSo(t *testing.T) {
	r := newRig(t, 1<<20)
	agent := r.newAgent()
	first := must.Have(r.turn(agent, "first", nil))
	r.fill(agent, 3000, strings.Repeat("x", 1000))
	history := func(limit int, before string) remote.Result {
		return must.Have(r.app.Call(t.Context(), "agent.history", remote.Params{AgentID: agent, Limit: limit, Before: before}))
	}
	whole, page := history(0, ""), history(9999, "")
	if len(page.Events) != maxPageEvents || *page.Truncated || !*whole.Truncated || len(whole.Events) >= 3000 {
		t.Fatalf("a page has %d events (truncated: %t), and the whole %d (%t)", len(page.Events), *page.Truncated, len(whole.Events), *whole.Truncated)
	}
	if diff := cmp.Diff(whole.Events, slices.Concat(history(0, page.NextBefore).Events, page.Events)); diff != "" {
		t.Errorf("all before a cursor, and its page, are not the whole:\n%.3000s", diff)
	}
	for page.NextBefore != "" {
		page = history(500, page.NextBefore)
	}
	if !*page.Truncated {
		t.Error("the oldest page does not say that the history is truncated")
	}
	var followed []uint64
	for out, err := range r.Turns.Follow(t.Context(), agent, 0) {
		if followed = append(followed, must.Have(out, err).Seq); out.Seq == r.Turns.Output.Last(agent) {
			break
		}
	}
	if followed[0] == 1 || followed[0]+uint64(len(followed)-1) != r.Turns.Output.Last(agent) {
		t.Errorf("following past the trimmed start gave %d outputs from %d on", len(followed), followed[0])
	}
	if again := must.Have(r.turn(agent, "first", nil)); again.Kinds() != "recap_start recap_end turn_completed" {
		t.Errorf("a turn that gave %s gives %s once its output is trimmed", first.Kinds(), again.Kinds())
	}
}

func BenchmarkPageOf200(b *testing.B) {
	r := newRig(b, 1<<30)
	for _, events := range []int{400, 20_000} {
		agent := r.newAgent()
		r.fill(agent, events, "some output")
		b.Run(fmt.Sprint("history of ", events), func(b *testing.B) {
			for b.Loop() {
				must.Have(r.app.Call(b.Context(), "agent.history", remote.Params{AgentID: agent, Limit: 200}))
			}
		})
	}
}
