package provider

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/bus/turnlog"
	"supercode/bus/wire/jsonrpc"
)

const (
	maxPageEvents = 500
	// maxPageBytes ends a page of huge events early.
	maxPageBytes = 16 << 20
)

type historyParams struct {
	AgentID string    `json:"agentId"`
	Limit   pageLimit `json:"limit"`
	Before  string    `json:"before"`
}

// pageLimit is how many events a page may have, or zero for no limit.
type pageLimit int

// UnmarshalJSON takes a number, also in a string, and rounds it down. Whatever is then not positive counts as absent.
func (l *pageLimit) UnmarshalJSON(text []byte) error {
	number, _ := strconv.ParseFloat(strings.Trim(string(text), `" `), 64) // 0 for what is no number
	*l = 0
	if number >= 1 {
		*l = pageLimit(min(number, maxPageEvents))
	}
	return nil
}

type historyResult struct {
	AgentID    string  `json:"agentId"`
	Events     []event `json:"events"`
	NextBefore string  `json:"nextBefore,omitempty"`
	Truncated  bool    `json:"truncated"`
}

// cursor is the number of an output, which nothing ever changes.
func cursor(mailbox string, seq uint64) string { return mailbox + "." + strconv.FormatUint(seq, 10) }

func (c *call) history(ctx context.Context, p historyParams) error {
	agent, err := c.tenant.agent(p.AgentID)
	if err != nil {
		return err
	}
	before := c.server.Turns.Output.Last(agent.ID) + 1
	if p.Before != "" {
		digits, ours := strings.CutPrefix(p.Before, agent.ID+".")
		seq, err := strconv.ParseUint(digits, 10, 64)
		if !ours || err != nil || seq == 0 {
			return faultf(invalidRequest, "before is not a nextBefore of this agent's history; leave it out to start from the newest events")
		}
		before = min(before, seq)
	}
	if p.Limit == 0 {
		c.w.Header().Set("Content-Type", "application/json")
		out := bufio.NewWriterSize(c.w, 32<<10)
		fmt.Fprintf(out, `{"jsonrpc":"2.0","id":%s,"result":`, encode(c.id))
		if err := writeHistory(ctx, out, c.server.Turns.Output, agent.ID, before); err != nil {
			panic(http.ErrAbortHandler) // a broken connection is the only way left to say that the reply is not whole
		}
		fmt.Fprintln(out, "}")
		_ = out.Flush() // a client that has gone needs no reply
		return nil
	}
	page, err := readPage(ctx, c.server.Turns.Output, agent.ID, before, int(p.Limit))
	if err == nil {
		jsonrpc.WriteResult(c.w, c.id, page)
	}
	return err
}

// run is an event, and the deltas that are joined to it.
type run struct {
	event
	turn   string
	pieces []string
}

func newRun(e event, out bus.Output) run { return run{e, out.Turn, []string{e.Text}} }

// join adds e if it is a delta that continues the run.
func (r *run) join(e event, out bus.Output) bool {
	joins := e.Kind == r.Kind && out.Turn == r.turn && e.Thought == r.Thought && (e.Kind == textDelta || e.Kind == thinkingDelta)
	if joins {
		r.pieces = append(r.pieces, e.Text)
	}
	return joins
}

func (r *run) joined() event {
	e := r.event
	e.Text = strings.Join(r.pieces, "")
	return e
}

// writeHistory writes a historyResult with every event below before, and holds one at a time.
func writeHistory(ctx context.Context, w io.Writer, output *turnlog.Log, mailbox string, before uint64) error {
	fmt.Fprintf(w, `{"agentId":%s,"events":[`, encode(mailbox))
	var current run
	var kept uint64
	for out, err := range output.Between(ctx, mailbox, 0, before-1) {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		kept++
		e, shown := content(out)
		if !shown || current.join(e, out) {
			continue
		}
		if current.Kind != "" {
			fmt.Fprintf(w, "%s,", encode(current.joined()))
		}
		current = newRun(e, out)
	}
	if current.Kind != "" {
		fmt.Fprintf(w, "%s", encode(current.joined()))
	}
	_, err := fmt.Fprintf(w, `],"truncated":%t}`, kept < before-1)
	return err
}

// readPage reads backwards until it meets an event that the page has no room for.
func readPage(ctx context.Context, output *turnlog.Log, mailbox string, before uint64, limit int) (historyResult, error) {
	page := historyResult{AgentID: mailbox}
	var runs []run // newest first, as are their pieces
	for size, oldest, older := 0, before, true; older && page.NextBefore == ""; {
		// A turn has a few outputs that show nothing, and a long text many that show one event.
		batch := max(2*(limit-len(runs))+8, min(size/8, 512))
		outputs, more, trimmed, err := output.Before(ctx, mailbox, before, batch)
		older = more
		if err != nil {
			return page, err
		}
		for _, out := range slices.Backward(outputs) {
			page.Truncated = page.Truncated || out.Seq+1 < before // a crash or damage left a gap
			before = out.Seq
			e, shown := content(out)
			if !shown {
				continue
			}
			if len(runs) == 0 || !runs[len(runs)-1].join(e, out) {
				if len(runs) == limit || size > maxPageBytes {
					page.NextBefore, trimmed = cursor(mailbox, oldest), false
					break
				}
				runs = append(runs, newRun(e, out))
			}
			size, oldest = size+len(e.Text)+len(e.Input)+len(e.Output), out.Seq
		}
		page.Truncated = page.Truncated || trimmed
	}
	page.Events = make([]event, len(runs))
	for i, r := range runs {
		slices.Reverse(r.pieces)
		page.Events[len(runs)-1-i] = r.joined()
	}
	return page, nil
}
