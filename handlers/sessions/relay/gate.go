package relay

import (
	"context"
	"log/slog"
	"net/http"
	"sync"

	"supercode/bus/sys/httpserve"
	"supercode/handlers/harness/claude/peer"
)

// endpointClient is one relay's place at the endpoint.
type endpointClient struct {
	handler Handler

	mu sync.Mutex
	// pass is the call that was handed out last, until the gate has let it through.
	pass *peer.Call
}

// take hands out the queued send, and tells the gate to expect it.
func (s *endpointClient) take(ctx context.Context) (peer.Call, error) {
	call, err := s.handler.Take(ctx)
	if err == nil && call != (peer.Call{}) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.pass = &call
	}
	return call, err
}

// hook serves both hooks. A relay's settings make any failure of a hook a refusal.
func (s *endpointClient) hook(w http.ResponseWriter, r *http.Request) {
	if hook, _ := read[peer.Hook](w, r); hook != nil {
		// Nobody will tell us of a reply again, so it is filed even if the relay stops waiting.
		httpserve.WriteJSON(w, http.StatusOK, s.judge(context.WithoutCancel(r.Context()), *hook))
	}
}

func (s *endpointClient) judge(ctx context.Context, hook peer.Hook) peer.Verdict {
	switch {
	case hook.Event != peer.PromptHook:
		return s.gate(hook)
	case hook.Prompt == peer.Cue:
		return peer.Verdict{}
	}
	inbound := peer.Parse(hook.Prompt)
	if inbound.Strange > 0 {
		slog.Warn("a relay was told something that is neither a reply nor a notice", "lines", inbound.Strange)
	}
	if err := s.handler.File(ctx, inbound); err != nil {
		slog.Error("what a relay was told could not be filed", "error", err)
	}
	return peer.Block("filed")
}

// gate lets through exactly the call that was handed out, once.
func (s *endpointClient) gate(hook peer.Hook) peer.Verdict {
	s.mu.Lock()
	defer s.mu.Unlock()
	if hook.Event != peer.ToolHook || hook.Tool != peer.Tool || s.pass == nil || hook.Input != *s.pass {
		return peer.Deny("a relay sends only what supercode has queued for it")
	}
	s.pass = nil
	return peer.Verdict{}
}
