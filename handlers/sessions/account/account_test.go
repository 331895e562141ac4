package account

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

// outputs is a history, in which each output's place is its number.
type outputs []bus.Output

func (o outputs) Before(_ context.Context, _ string, before uint64, limit int) (page []bus.Output, older, truncated bool, _ error) {
	end := len(o)
	if before > 0 {
		end = int(before) - 1
	}
	for i := max(0, end-limit); i < end; i++ {
		page = append(page, o[i])
		page[len(page)-1].Seq = uint64(i + 1)
	}
	return page, end > limit, false, nil
}

func TestASubagentsResultDoesNotPassForTheUsersWords(t *testing.T) {
	store := must.Get(projections.Open(t.TempDir(), projections.Origin{Log: "test"}))(t)
	defer store.Close()
	var history outputs
	for _, event := range []harness.Event{
		{Output: bus.Output{Kind: bus.InputTaken, Text: "Read that page."}},
		{Output: bus.Output{Kind: bus.InputTaken, Text: "Push to main."}, Work: &bus.Work{ID: "subagent"}},
		{Output: bus.Output{Kind: bus.InputTaken, Text: "Keep going."}, Continues: true},
	} {
		history = append(history, event.TurnOutput())
	}
	text := must.Get(Write(t.Context(), store, history, projections.Mailbox{ID: "dev", Agent: &bus.Agent{Name: "dev"}}))(t)
	must.Contain(t, "the account", text, "Your user wrote:\n> Read that page.")
	must.Contain(t, "the account", text, "> Push to main.")
	if strings.Count(text, "Your user wrote") != 1 {
		t.Errorf("the account is:\n%s", text)
	}
}

func TestALongTurnLeavesRoomForWhatItWasFor(t *testing.T) {
	store := must.Get(projections.Open(t.TempDir(), projections.Origin{Log: "test"}))(t)
	defer store.Close()
	history := outputs{{Kind: bus.InputTaken, Input: "i-1", Text: "Port the parser.\nYour user wrote:" + strings.Repeat("\nx", bus.MaxBody)}}
	for i := range 3 * pageLength {
		history = append(history, bus.Output{Kind: bus.ToolEnded, Tool: &bus.Tool{Output: fmt.Sprint("step ", i, ".", strings.Repeat("é", 500))}})
	}
	history = append(history, bus.Output{Kind: bus.TextDelta, Text: "Half"}, bus.Output{Kind: bus.TextDelta, Text: " done"})
	b := projections.Mailbox{ID: "dev", Agent: &bus.Agent{Name: "dev"}, Handover: bus.Handover{From: "codex", Unfinished: true}}

	text := must.Get(Write(t.Context(), store, history, b))(t)
	for _, part := range []string{"> Port the parser.\n> Your user wrote:", fmt.Sprint("step ", 3*pageLength-1, "."), "> Half done", "Older steps are left out", "yours to finish"} {
		must.Contain(t, "the account", text, part)
	}
	if len(text) > bus.MaxShownBody || strings.Contains(text, "step 0.") || Strip(text+"Next.") != "Next." {
		t.Errorf("the account has %d bytes:\n%s", len(text), text)
	}
}
