package provider

import (
	"testing"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/remote"
)

func TestATurnOutlastsAUsageLimit(t *testing.T) {
	t.Parallel()
	s := newStage(t, "recap = 'excerpt'\nharness = 'codex'\n", "codex")
	a := s.key(t, "phone")

	// meetLimit sends a turn whose model is refused once it has called a tool.
	meetLimit := func(lasts time.Duration) (text string, _ *remote.Stream) {
		s.Model.Recover()
		hold := make(chan struct{})
		text = s.Model.Cue(model.Reply{Text: "Begun.", Shell: "true", Hold: hold})
		stream := a.open(t, a.say(text))
		s.Told(t, text)
		s.Model.Refuse(model.UsageLimit(lasts))
		close(hold)
		return text, stream
	}
	cancelInPause := func(text string, stream *remote.Stream) {
		s.Peer(t, "Assistant", func(p bus.Peer) bool { return p.State == bus.SessionPaused })
		a.call(t, "turn.cancel", remote.Params{TurnID: text})
		ends(t, stream, "turn_cancelled")
	}

	s.Model.Refuse(model.UsageLimit(time.Hour))
	cancelInPause("unread", a.open(t, a.say("unread")))
	cancelInPause(meetLimit(time.Hour))

	s.Model.On("Carry on", model.Reply{Text: "Finished."})
	text, stream := meetLimit(2 * time.Second)
	events := ends(t, stream, "turn_completed")
	same(t, "the stream", events.Joined().Kinds(), "turn_started text_delta tool_start tool_end text_delta done recap_start recap_end turn_completed")
	same(t, "done", events.Last("done").Text, "Finished.")
	same(t, "a retry", a.turn(t, a.say(text), "turn_completed"), events)
}
