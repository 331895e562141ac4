package codex

import (
	"log/slog"
	"slices"

	"supercode/bus"
	"supercode/handlers/harness"
)

// Notifications do not say what the model gets, so a hosted session takes its tool calls and its work from
// its rollout, as History does. Codex writes a line before it sends the notification that goes with it, and
// each notification is the cue to read on. The file can be far ahead of the notifications, so the reading
// stops at a line whose notification has yet to come. That keeps the events of both in one order.

// rolloutCursor is how far a hosted session has read its rollout.
type rolloutCursor struct {
	path rollout // empty for a thread that is never stored
	end  int64
	// ahead is the records before end that have not been given yet.
	ahead []record
}

func cursorAtEnd(transcript string) rolloutCursor {
	return rolloutCursor{path: rollout(transcript), end: harness.TranscriptEnd(transcript)}
}

// offset is where the first record that has not been given starts.
func (c *rolloutCursor) offset() int64 {
	if len(c.ahead) > 0 {
		return c.ahead[0].start
	}
	return c.end
}

// notificationKey names the notification that goes with a record, or is "".
func (r record) notificationKey() string {
	switch r.event() {
	case turnStarted:
		return "turn/started " + r.Payload.Turn
	case turnCompleted, turnAborted:
		return "turn/completed " + r.Payload.Turn
	case itemCompleted:
		return "item/completed " + r.Payload.Item.ID
	}
	return ""
}

// upTo gives the records up to and with that of a notification or, if it has none, those before the next that has one.
func (c *rolloutCursor) upTo(key string) []record {
	if harness.TranscriptEnd(string(c.path)) > c.end {
		var err error
		c.end, err = c.path.from(c.end, func(r record, _ int64) { c.ahead = append(c.ahead, r) })
		if err != nil {
			slog.Warn("Codex's transcript cannot be read, so its tool calls are not reported", "error", err)
		}
	}
	count := slices.IndexFunc(c.ahead, func(r record) bool { return r.notificationKey() == key }) + 1
	if count == 0 {
		for count < len(c.ahead) && c.ahead[count].notificationKey() == "" {
			count++
		}
	}
	given := slices.Clone(c.ahead[:count])
	c.ahead = slices.Delete(c.ahead, 0, count)
	return given
}

// catchUp reports what the rollout holds up to a notification about a turn or an item.
func (t *tracker) catchUp(method, id string) {
	for _, r := range t.stored.upTo(method + " " + id) {
		t.notices = append(t.notices, t.stored.path.announcement(r)...)
		if r.fromModel() {
			t.heard()
		}
		for _, event := range t.stored.path.activity(r) {
			t.report(event)
		}
		if done := r.item(); done.AgentThread != "" && done.AgentPath != "" {
			t.work.names[done.AgentThread] = done.AgentPath
		}
	}
}

// report gives an event of the rollout, if it fits what has been reported so far.
func (t *tracker) report(event harness.Event) {
	p := t.current
	switch {
	case event.Kind == harness.WorkBegan, event.Kind == harness.WorkEnded:
		t.work.report(event)
		return
	case p == nil:
		return
	case event.Kind == bus.ToolStarted:
		p.tools = append(p.tools, event.Tool)
	case event.Kind == bus.ToolEnded:
		i := slices.IndexFunc(p.tools, func(call *bus.Tool) bool { return call.ID == event.Tool.ID })
		if i < 0 {
			return
		}
		p.tools, p.heard = slices.Delete(p.tools, i, i+1), false
	}
	t.emit(event)
}

// heard reports that the model has begun a step, unless it has been told nothing since its last.
func (t *tracker) heard() {
	p := t.current
	if p == nil || p.heard && len(t.notices) == 0 {
		return
	}
	for _, notice := range t.notices {
		t.emit(notice)
	}
	t.notices, p.heard, p.hasModel = nil, true, true
	t.emit(eventOf(harness.ModelHeard))
}
