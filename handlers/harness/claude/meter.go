package claude

import (
	"bytes"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/stdio"
)

// modelUsage is a session's running total for one model, subagents and compactions included.
type modelUsage struct {
	Input        int64   `json:"inputTokens"`
	CacheRead    int64   `json:"cacheReadInputTokens"`
	CacheWritten int64   `json:"cacheCreationInputTokens"`
	Output       int64   `json:"outputTokens"`
	Dollars      float64 `json:"costUSD"`
	Window       int64   `json:"contextWindow"`
}

type spending struct {
	tokens bus.Tokens
	cost   int64
}

func totalOf(models map[string]modelUsage) (total spending) {
	for _, m := range models {
		total.tokens.Input += m.Input + m.CacheRead + m.CacheWritten
		total.tokens.Output += m.Output
		total.cost += stdio.Micros(m.Dollars)
	}
	return total
}

// savedTotal gives the totals from which a resumed session goes on. Claude Code saves them in the transcript when it exits.
func savedTotal(transcript string) (total spending) {
	_, _ = harness.FileLines(transcript, 0, func(line []byte) {
		if bytes.HasPrefix(line, []byte(`{"type":"cost-state"`)) {
			total = totalOf(harness.Parse[frame](line).Models)
		}
	})
	return total
}

// meter divides a session's running totals among its turns. What a
// subagent spends between two turns is charged to the later one.
type meter struct {
	charged spending
	model   string     // of the main conversation
	last    bus.Tokens // of its latest request, which is what fills the window
}

func (m *meter) charge(turn *bus.Turn, models map[string]modelUsage) {
	if len(models) == 0 {
		return
	}
	total := totalOf(models)
	if total.tokens.Input < m.charged.tokens.Input {
		m.charged = spending{} // the totals began again
	}
	m.chargeUpTo(turn, total)
	if used, size := m.last.Input+m.last.Output, models[m.model].Window; used > 0 && size > 0 {
		turn.Context = bus.Context{Used: used, Size: size}
	}
}

func (m *meter) chargeUpTo(turn *bus.Turn, total spending) {
	turn.Tokens = bus.Tokens{Input: total.tokens.Input - m.charged.tokens.Input, Output: max(0, total.tokens.Output-m.charged.tokens.Output)}
	turn.Cost = max(0, total.cost-m.charged.cost)
	m.charged = total
}

// Unfinished implements harness.Metered.
func (c *conn) Unfinished() (turn bus.Turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.turns.open {
		return turn
	}
	// A process that was killed has saved no totals, and those of an earlier one are lower.
	if saved := savedTotal(c.session.Transcript); saved.tokens.Input > c.turns.meter.charged.tokens.Input {
		c.turns.meter.chargeUpTo(&turn, saved)
	}
	return turn
}
