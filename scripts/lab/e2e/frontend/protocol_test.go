package frontend_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"image"
	"image/png"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestProtocol(t *testing.T) {
	s := newStage(t, "")
	t.Run("wire", s.wire)
	t.Run("permissions", s.permissions)
	t.Run("turn", s.turn)
	t.Run("steer and interrupt", s.steerAndInterrupt)
	t.Run("lease", s.lease)
	t.Run("images", s.images)
	t.Run("requests", s.requests)
	t.Run("adapter refuses receipts", s.adapterReceipts)
	t.Run("adapter", s.adapter)
	t.Run("tokens", s.tokens)
}

func (s *stage) wire(t *testing.T) {
	receipt := s.Must(t, "agent", "endpoint", "reviewer", "--json")
	must.Contain(t, "the receipt", receipt, `"endpoint":"supercode-live://`)
	must.Contain(t, "the receipt", receipt, `"runtime_session_id":"`+s.receipt.SessionID+`"`)
	describe := rpc("frontend.v2.describe", "{}")
	s.answers(t, "/rpc", describe, nil, http.StatusOK, `"id":"x"`, `"schema_version":2`, `"session_id":"`+s.receipt.SessionID+`"`,
		`"source_harness":"claude-code"`, `"emulation_profile":null`, `"active_modules":[]`, `"commands":[]`, `"operations":[]`,
		`"turn_state":"idle"`, `"connection_state":"connected"`, `"event_kinds":["user_message"`, `"opaque_fallback"`, `"session_input":{"joins":true}`,
		`"actions":{"submit":true,"interrupt":true,"steer":true,"respond":true,"detach":true,"close":true}`)
	s.answers(t, "/rpc", rpc("frontend.attach", `{"limit":10000}`), nil, http.StatusOK,
		`"history":[]`, `"replay":[]`, `"pending_requests":[]`, `"history_cursor":0`, `"snapshot_cursor":0`)
	s.answers(t, "/rpc", rpc("frontend.lease", "null"), nil, http.StatusOK, `"controller":null`, `"lease_ttl_ms":30000`, `{"client_id":"raw","last_seen_ms":`)
	for _, token := range []string{"", "Bearer " + strings.Repeat("0", 64)} {
		s.answers(t, "/rpc", describe, []string{"Authorization", token}, http.StatusUnauthorized, `"unauthenticated"`)
		s.answers(t, "/frontend/events", "", []string{"Authorization", token}, http.StatusUnauthorized, `"unauthenticated"`)
	}
	for body, name := range map[string]string{
		"{": "invalid_argument", "[]": "invalid_argument",
		rpc("frontend.v2.attach", `{"limit":10001}`):                         "invalid_argument",
		rpc("frontend.v2.attach", `{"after_sequence":99}`):                   "not_found",
		rpc("frontend.v2.send_input", `{"prompt":" "}`):                      "invalid_argument",
		rpc("submit", `{"prompt":7}`):                                        "invalid_argument",
		rpc("submit", `{"prompt":"`+strings.Repeat("x", bus.MaxBody+1)+`"}`): "invalid_argument",
		rpc("steer", `{"prompt":"no turn runs"}`):                            "invalid_argument",
		rpc("respond", `{"response":{"kind":"approval","request_id":1}}`):    "not_found",
		rpc("frontend.v2.invoke", "{}"):                                      "unsupported_action",
		rpc("frontend.v2.stop_task", "{}"):                                   "unsupported_action",
		rpc("describe", "{}"):                                                "unsupported_action",
	} {
		s.answers(t, "/rpc", body, nil, http.StatusOK, `"error":{"name":"`+name+`"`)
	}
	s.answers(t, "/rpc", strings.Repeat(" ", bus.MaxHTTPRequest+1), nil, http.StatusOK, "32 MiB")
	s.answers(t, "/frontend/events?after_sequence=99", "", nil, http.StatusGone, `"not_found"`, "attach again")
	s.answers(t, "/frontend/events?after_sequence=-1", "", nil, http.StatusBadRequest, `"invalid_argument"`)
	if lease := call(t, s.client(t, "other"), protocol.ReadLease, protocol.None{}); lease.Controller != nil {
		t.Errorf("a failed action left the lease with %s", lease.Controller.ClientID)
	}
}

func (s *stage) permissions(t *testing.T) {
	observer := s.client(t, "observer", protocol.Observe)
	if actions := call(t, observer, protocol.Describe, protocol.None{}).Actions; actions != (protocol.Actions{Detach: true}) {
		t.Errorf("an observer is offered %+v", actions)
	}
	for _, got := range []struct {
		err  protocol.Error
		want protocol.Permission
	}{
		{refused(t, protocol.Unauthorized, observer, protocol.SendInput, say("hello")), protocol.Interact},
		{refused(t, protocol.Unauthorized, observer, protocol.TakeControl, protocol.None{}), protocol.Interact},
		{refused(t, protocol.Unauthorized, observer, protocol.Respond, protocol.RespondParams{}), protocol.Approve},
		{refused(t, protocol.Unauthorized, observer, protocol.Close, protocol.None{}), protocol.Terminate},
	} {
		if got.err.Permission != got.want || got.err.Operation == "" {
			t.Errorf("%+v does not name %s and its operation", got.err, got.want)
		}
	}
	s.answers(t, "/frontend/events", "", []string{"x-supercode-permissions", "interact, approve"}, http.StatusForbidden, `"unauthorized"`)
}

func (s *stage) turn(t *testing.T) {
	c := s.client(t, "editor")
	stream := watch(t, c, nil)
	reply := call(t, c, protocol.Submit, say("do:tool"))
	events := stream.until(t, protocol.TurnSucceeded)
	want := "user_message turn_started text_delta tool_call_started tool_call_completed text_delta usage turn_succeeded"
	if got := kinds(events); got != want || reply.Reply != "That is done." {
		t.Fatalf("got %q and the events %s", reply.Reply, got)
	}
	if said, started := events[1].Payload, events[2].Payload; *said.Text != "do:tool" || said.InputID != reply.InputID || started.InputID != reply.InputID || started.Joins {
		t.Errorf("the turn began with %+v and %+v", said, started)
	}
	snapshot := call(t, c, protocol.Attach, protocol.AttachParams{})
	h := snapshot.History
	if len(h) != 4 || h[0].Content != "do:tool" || h[1].Content != "Running the tests." || !json.Valid([]byte(h[1].ToolCalls[0].Function.Arguments)) ||
		h[2].ToolCallID != h[1].ToolCalls[0].ID || h[2].Name != "Bash" || h[3].Content != "That is done." ||
		snapshot.HistoryCursor != stream.last || snapshot.SnapshotCursor != stream.last || snapshot.Descriptor.TurnState != protocol.TurnIdle {
		t.Errorf("the snapshot is %+v", snapshot)
	}
	if usage := events[len(events)-2].Payload; *usage.InputTokens <= 0 || *usage.OutputTokens <= 0 || usage.TurnID != events[1].Payload.TurnID {
		t.Errorf("the usage is %+v", usage)
	}
	s.answers(t, "/rpc", rpc("frontend.v2.attach", `{"after_sequence":0}`), nil, http.StatusOK, `"history":[{"role":"user","content":"do:tool"}`, `"replay":[]`)
	if replay := call(t, c, protocol.Attach, protocol.AttachParams{AfterSequence: events[0].Sequence}).Replay; kinds(replay) != want {
		t.Errorf("the replay is %s", kinds(replay))
	}
	refused(t, protocol.Execution, c, protocol.Submit, say("do:fail"))
	if failed := stream.next(t, protocol.TurnFailed); !strings.Contains(failed.Message, "scripted refusal") {
		t.Errorf("the turn failed with %q", failed.Message)
	}
	s.Must(t, "agent", "reset", "reviewer") // Claude Code would send that prompt again with the next
	s.receipt = world.MustJSON[bus.Endpoint](t, s.World, "agent", "endpoint", "reviewer")
}

func (s *stage) steerAndInterrupt(t *testing.T) {
	c := s.client(t, "editor")
	stream := watch(t, c, nil)
	call(t, c, protocol.SendInput, say("do:guarded, to be steered"))
	request := stream.next(t, protocol.RequestRaised).Request
	queued := call(t, c, protocol.Steer, say("do:pause as well"))
	call(t, c, protocol.Respond, protocol.RespondParams{Response: protocol.Response{Kind: protocol.Approval, RequestID: request.ID, Decision: "deny"}})
	stream.until(t, protocol.UserMessage)
	if joined := stream.until(t, protocol.TurnStarted); len(joined) != 1 || !joined[0].Payload.Joins || joined[0].Payload.InputID != queued.InputID {
		t.Errorf("the steer's message was followed by %+v", joined)
	}
	s.Told(t, "do:pause as well")
	stream.until(t, protocol.TurnSucceeded)

	call(t, c, protocol.SendInput, say("do:pause"))
	turn := stream.next(t, protocol.TextDelta).TurnID
	snapshot := call(t, c, protocol.Attach, protocol.AttachParams{})
	if got := kinds(snapshot.Replay); got != "user_message turn_started text_delta" || snapshot.Descriptor.TurnState != protocol.TurnBusy ||
		snapshot.Replay[0].Sequence != snapshot.HistoryCursor+1 || snapshot.SnapshotCursor != stream.last {
		t.Errorf("in mid-turn the snapshot is %+v", snapshot)
	}
	if call(t, c, protocol.Interrupt, protocol.InterruptParams{ExpectedTurn: "t-another"}).Interrupted {
		t.Error("an interrupt hit a turn that it did not name")
	}
	if !call(t, c, protocol.Interrupt, protocol.InterruptParams{ExpectedTurn: turn}).Interrupted {
		t.Error("an interrupt missed the turn that it named")
	}
	stream.until(t, protocol.TurnInterrupted)
	call(t, c, protocol.Submit, say("carry on"))
}

func (s *stage) lease(t *testing.T) {
	first, second, none := s.client(t, "first"), s.client(t, "second"), protocol.None{}
	call(t, first, protocol.AcquireControl, none)
	holder, other, name := first, second, "first"
	for _, next := range []string{"second", "first"} {
		refused(t, protocol.ControllerRequired, other, protocol.AcquireControl, none)
		refused(t, protocol.ControllerRequired, other, protocol.Interrupt, protocol.InterruptParams{})
		if err := refused(t, protocol.ControllerRequired, other, protocol.Submit, say("out of turn")); err.Holder != name || err.ExpiresAtMs == 0 {
			t.Errorf("the refusal is %+v, but %s holds the lease", err, name)
		}
		call(t, holder, protocol.Submit, say("from "+name))
		s.Told(t, "from "+name)
		if lease := call(t, other, protocol.TakeControl, none); lease.Controller.ClientID != next {
			t.Fatalf("%s has control, not %s", lease.Controller.ClientID, next)
		}
		holder, other, name = other, holder, next
	}
	stream := watch(t, second, nil)
	if answer := s.Must(t, "message", "ask", "reviewer", "mail needs no lease"); !strings.Contains(answer, "Looks good") {
		t.Errorf("the answer is %q", answer)
	}
	if mail := stream.next(t, protocol.UserMessage); len(mail.Mail) != 1 || !strings.Contains(*mail.Text, "mail needs no lease") {
		t.Errorf("the mail came as %+v", mail)
	}
	if lease := call(t, first, protocol.Detach, none); lease.Controller != nil {
		t.Errorf("%s holds the lease after a detach", lease.Controller.ClientID)
	}
	call(t, second, protocol.Submit, say("an action claims a free lease"))
	refused(t, protocol.ControllerRequired, first, protocol.AcquireControl, none)
	if last := s.Told(t, "claims a free lease"); last.Has("out of turn") {
		t.Error("a refused input reached the model")
	}

	// Nothing announces that the daemon has noticed the end of the controller's stream.
	stream.Close()
	for began := time.Now(); call(t, first, protocol.ReadLease, none).Controller != nil; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > 20*time.Second {
			t.Fatal("a controller that has disconnected keeps the lease")
		}
	}
}

func (s *stage) images(t *testing.T) {
	var picture bytes.Buffer
	must.Pass(t, png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))))
	good := "data:image/png;base64," + base64.StdEncoding.EncodeToString(picture.Bytes())
	c, other := s.client(t, "editor"), s.client(t, "other")
	for url, reason := range map[string]string{
		s.Model.URL + "/picture.png": "fetches no URL", "file://" + s.Workspace + "/a.png": "reads no path",
		"data:image/png;base64,???": "base64", "data:image/png;base64,aGVsbG8=": "not a PNG",
	} {
		err := refused(t, protocol.InvalidArgument, c, protocol.SendInput, protocol.Prompt{Prompt: "look", ImageURLs: []string{good, url}})
		if !strings.Contains(err.Message, "image 2") || !strings.Contains(err.Message, reason) {
			t.Errorf("%s was refused with %q", url, err.Message)
		}
	}
	prompt := protocol.Prompt{Prompt: "two pictures", ImageURLs: []string{good, good}}
	call(t, c, protocol.Submit, prompt)
	refused(t, protocol.ControllerRequired, other, protocol.Submit, prompt)
	if images := s.Told(t, "two pictures").Fresh().Images(); images != 2 {
		t.Errorf("the model saw %d images", images)
	}
	files := func() int { return len(must.Get(os.ReadDir(s.State.Path("attachments")))(t)) }
	world.Eventually(t, "the images are removed", func() bool { return files() == 0 })

	// A harness that dies in the turn may not have saved them.
	events := watch(t, c, nil)
	call(t, c, protocol.SendInput, protocol.Prompt{Prompt: "do:pause", ImageURLs: []string{good}})
	events.until(t, protocol.TextDelta)
	if n := files(); n != 1 {
		t.Errorf("%d images are kept during their turn", n)
	}
	s.resume <- struct{}{}
	events.until(t, protocol.TurnSucceeded)
	world.Eventually(t, "that image is removed", func() bool { return files() == 0 })
}

func (s *stage) requests(t *testing.T) {
	c := s.client(t, "editor")
	stream := watch(t, c, nil)
	with := func(response protocol.Response) protocol.RespondParams {
		return protocol.RespondParams{Response: response}
	}

	call(t, c, protocol.SendInput, say("do:guarded"))
	request := stream.next(t, protocol.RequestRaised).Request
	allow := protocol.Response{Kind: protocol.Approval, RequestID: request.ID, Decision: "allow"}
	refused(t, protocol.InvalidArgument, c, protocol.Respond, with(protocol.Response{Kind: protocol.Elicitation, RequestID: request.ID, Action: "accept"}))
	refused(t, protocol.InvalidArgument, c, protocol.Respond, with(protocol.Response{Kind: protocol.Approval, RequestID: request.ID, Decision: "maybe"}))
	if pending := call(t, c, protocol.Attach, protocol.AttachParams{}).PendingRequests; len(pending) != 1 || pending[0].ID != request.ID {
		t.Fatalf("pending are %+v", pending)
	}
	// Another runtime's token neither opens this one nor answers its requests.
	s.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	worker := world.MustJSON[bus.Endpoint](t, s.World, "agent", "endpoint", "worker")
	refused(t, protocol.Unauthenticated, must.Get(remote.NewClient(s.receipt.BaseURL, worker.Token, "worker"))(t), protocol.Describe, protocol.None{})
	workers := must.Get(remote.NewClient(worker.BaseURL, worker.Token, "worker"))(t)
	refused(t, protocol.NotFound, workers, protocol.Respond, with(allow))
	s.Must(t, "agent", "delete", "worker")
	refused(t, protocol.Unauthenticated, workers, protocol.Describe, protocol.None{})

	call(t, c, protocol.Respond, with(allow))
	refused(t, protocol.NotFound, c, protocol.Respond, with(allow))
	stream.until(t, protocol.TurnSucceeded)
	must.Pass(t, os.Remove(s.Workspace+"/approved"))

	call(t, c, protocol.SendInput, say("do:question"))
	request = stream.next(t, protocol.RequestRaised).Request
	answer := protocol.Response{Kind: protocol.Elicitation, RequestID: request.ID, Action: "accept"}
	refused(t, protocol.InvalidArgument, c, protocol.Respond, with(answer))
	answer.Content = json.RawMessage(`{"answer":"Teal"}`)
	call(t, c, protocol.Respond, with(answer))
	s.Told(t, `"Which colour?"="Teal"`)
	stream.until(t, protocol.TurnSucceeded)
}

func (s *stage) tokens(t *testing.T) {
	c := s.client(t, "editor")
	call(t, c, protocol.Submit, say("do:endpoint"))
	if refusals := s.Told(t, "only the owner").Fresh().Count("only the owner"); refusals != 2 {
		t.Errorf("a session was refused %d of endpoint and attach", refusals)
	}
	stream := watch(t, c, nil)
	call(t, c, protocol.Close, protocol.None{})
	stream.until(t, protocol.RuntimeDisconnected)
	call(t, c, protocol.Submit, say("resume"))
	if late := watch(t, c, new(stream.last-1)).until(t, protocol.TurnSucceeded); late[0].Kind != protocol.RuntimeStopped {
		t.Errorf("a stream that began after the close has %s", kinds(late))
	}
	s.Must(t, "agent", "stop", "reviewer")
	if got := kinds(stream.until(t, protocol.RuntimeStopped)); strings.Contains(got, "disconnected") {
		t.Errorf("a stop gave %s", got)
	}

	s.Must(t, "agent", "reset", "reviewer")
	stream.until(t, protocol.RuntimeDisconnected)
	if event, err := stream.Next(); err == nil {
		t.Errorf("after a reset came %+v", event)
	}
	refused(t, protocol.Unauthenticated, c, protocol.Describe, protocol.None{})
	old := s.receipt
	s.receipt = world.MustJSON[bus.Endpoint](t, s.World, "agent", "endpoint", "reviewer")
	if snapshot := call(t, s.client(t, "editor"), protocol.Attach, protocol.AttachParams{}); len(snapshot.History) > 0 || s.receipt.SessionID == old.SessionID {
		t.Errorf("after a reset the snapshot is %+v", snapshot)
	}
	s.Must(t, "daemon", "stop")
	grep := s.Command(t.Context(), "grep", "-rl", "-e", old.Token, "-e", s.receipt.Token, string(s.State))
	if found := s.Background(grep).Wait(); found.Code != 1 {
		t.Errorf("a token is on disk: %s", found)
	}
}
