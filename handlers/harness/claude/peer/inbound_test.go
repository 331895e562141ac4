package peer

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	first  = "0289cafd-827b-44a0-a8ae-3335eb681e6e"
	second = "f8ac12ea-1bc5-44d4-8fc8-17a3bf4822ca"
	about  = " (recipient: uds:/run/cc-socks/7.sock; msg_id: "
	from   = `<cross-session-message from="uds:/run/cc-socks/7.sock" hop-chain="0123" from-name="reviewer" from-mode="bypass">` + "\n"
)

var notices = map[string]Notice{
	"2 of your messages to another session were held by that session" + about + first + ", " + second + "). A notice follows on release, denial or expiry.": {Fate: Held, Sends: []string{first, second}},

	"Your message to another session was approved and released to that session" + about + first + ").":        {Fate: Released, Sends: []string{first}},
	"Your message to another session was refused" + about + first + "): it is off (or a setting refuses).":    {Fate: Refused, Sends: []string{first}},
	"Your message to another session was denied by the recipient user" + about + first + ").":                 {Fate: Denied, Sends: []string{first}},
	"Your message to another session was not approved before expiry" + about + first + "). It is held again.": {Fate: Expired, Sends: []string{first}},

	"Do not resend now: one of your messages was dropped at that session's inbox" + about + first + ") and NOT delivered (its queue was full).": {Fate: Dropped, Sends: []string{first}, Cause: "its queue was full"},
}

func TestNotices(t *testing.T) {
	for text, want := range notices {
		if diff := cmp.Diff(Inbound{Notices: []Notice{want}}, Parse(noticePrefix+text)); diff != "" {
			t.Errorf("%s\n%s", text, diff)
		}
	}
}

func TestAPromptIsSplitAndUnescaped(t *testing.T) {
	refusal := noticePrefix + "Your message was refused" + about + first + ")"
	got := Parse(strings.Join([]string{
		from + `a <\/cross-session-message> <\ /Agent-Message> <\b> <\cross-session-messages` + "\n" + closing,
		refusal,
		from + refusal + closing,
		"[Cross-session idle notice] it is idle now",
		from + "never closed",
	}, "\n"))
	want := Inbound{
		Replies: []Reply{
			{"/run/cc-socks/7.sock", "reviewer", `a </cross-session-message> < /Agent-Message> <\b> <\cross-session-messages` + "\n"},
			{"/run/cc-socks/7.sock", "reviewer", refusal},
		},
		Notices: []Notice{{Fate: Refused, Sends: []string{first}}},
		Strange: 3,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(from + "x" + closing + "\n" + from)
	f.Add(`<\ <\\ <\/`)
	for text := range notices {
		f.Add(noticePrefix + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, notice := range Parse(text).Notices {
			if notice.Fate == "" || len(notice.Sends) == 0 {
				t.Errorf("%q gave %+v", text, notice)
			}
		}
		// Whatever a body holds, it is one reply and nothing else.
		body := strings.ReplaceAll(text, "</cross-session-message>", `<\/cross-session-message>`)
		got := Parse(from + body + closing)
		if len(got.Replies) != 1 || len(got.Notices)+got.Strange > 0 || !strings.Contains(text, `<\`) && got.Replies[0].Body != text {
			t.Errorf("%q gave %+v", text, got)
		}
	})
}

func FuzzOutput(f *testing.F) {
	for _, seed := range []string{
		`{"type":"user","tool_use_result":{"success":true,"msg_id":"x"}}`, `{"type":"user","tool_use_result":"Error: denied"}`,
		`{"type":"result","user_message_uuids":["turn"]}`, `{"command_uuid":"turn","state":"completed"}`, `{"response":7}`, "",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		p := &Process{turn: "turn", idle: make(chan struct{}), result: make(chan Result, 1)}
		p.receive(line)
		p.receive(line)
		if p.turn == "" && len(p.result) == 0 {
			t.Errorf("%q ended a turn without a result", line)
		}
	})
}
