package remote_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
)

func TestHeartbeatsKeepPaceWithTheLease(t *testing.T) {
	var beats atomic.Int32
	kept := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			w.Header().Set("Content-Type", "text/event-stream")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
			return
		}
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), `"frontend.v2.heartbeat"`) && r.Header.Get("x-supercode-client-id") == "editor" && beats.Add(1) == 10 {
			close(kept)
		}
		fmt.Fprint(w, `{"result":{"descriptor":{"session_id":"s"},"lease_ttl_ms":10}}`)
	}))
	defer server.Close()
	source := bus.Source{SessionID: "s", Workspace: t.TempDir()}
	conn, err := remote.Join(t.Context(), bus.Endpoint{BaseURL: server.URL, SessionID: "s", Source: source}, source, remote.Options{ClientID: "editor"})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	select {
	case <-kept:
	case <-time.After(time.Minute):
		t.Errorf("%d heartbeats came", beats.Load())
	}
}

// A power loss, which no real daemon can be made to show: the cursor is refused, and the numbers jump.
func TestALostCursorAttachesAgainAndADeadTokenEnds(t *testing.T) {
	var round atomic.Int32
	const descriptor = `"descriptor":{"session_id":"s","source_harness":"pi"}`
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		frame := func(sequence int, kind, payload string) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: {\"sequence\":%d,\"kind\":%q,\"payload\":%s}\n\n", sequence, kind, payload)
		}
		switch cursor := r.URL.Query().Get("after_sequence"); {
		case r.Method == http.MethodPost && round.Load() == 1:
			fmt.Fprint(w, `{"result":{`+descriptor+`,"snapshot_cursor":1,"pending_requests":[{"id":7,"kind":"approval"}]}}`)
		case r.Method == http.MethodPost:
			fmt.Fprint(w, `{"result":{`+descriptor+`,"snapshot_cursor":100}}`)
		case cursor == "3":
			fmt.Fprint(w, `{"error":{"name":"not_found"}}`)
		case cursor != "":
			w.WriteHeader(http.StatusUnauthorized)
		case round.Add(1) == 1:
			frame(1, "text_delta", `{"text":"covered by the snapshot"}`)
			frame(2, "turn_started", `{}`)
			frame(3, "unheard_of", `{"id":1}`)
		default:
			frame(101, "text_delta", `{"text":"new"}`)
		}
	}))
	defer server.Close()
	source := bus.Source{Harness: "pi", SessionID: "s", Workspace: t.TempDir()}
	conn, err := remote.Join(t.Context(), bus.Endpoint{BaseURL: server.URL, SessionID: "s", Source: source}, source, remote.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Respond(t.Context(), "7", bus.Allow, ""); bus.CodeOf(err) != bus.Unsupported {
		t.Errorf("respond on a runtime that does not offer it gave %v", err)
	}
	var kinds []string
	for event := range conn.Events() {
		kinds = append(kinds, string(event.Kind))
	}
	if got, want := strings.Join(kinds, " "), "request turn_started events_lost request_closed turn_ended text_delta"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if remote.NameOf(conn.Err()) != protocol.Unauthenticated {
		t.Errorf("it ended with %v", conn.Err())
	}
}
