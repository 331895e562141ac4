package relay

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
	"supercode/handlers/harness/claude"
	"supercode/handlers/harness/claude/peer"
)

// cursorsDir, in the state directory, has a directory of cursors for each relay whose replies are not all known to be filed.
const cursorsDir = "relay-trails"

// transcriptCursor says where a session's transcript begins to hold what it has sent to a relay.
type transcriptCursor struct {
	PID   int       `json:"pid"`   // the relay's
	Since time.Time `json:"since"` // when the relay started
	Mail  string    `json:"mail"`  // a message of the relay's sender

	Mailbox    string `json:"mailbox"`
	Session    string `json:"session"`
	Transcript string `json:"transcript"`
	Offset     int64  `json:"offset"`

	// The rest is what has been read of it: the mail, the calls that have no result yet, and the last that had one.
	read  []string
	calls map[string]sentReply
	last  sentReply
}

// into gives the same relay's transcriptCursor in a mailbox's session, from that many bytes before its transcript's end.
func (t transcriptCursor) into(mailbox string, session bus.Session, back int64) *transcriptCursor {
	other := &transcriptCursor{PID: t.PID, Since: t.Since, Mail: t.Mail, Mailbox: mailbox, Session: session.ID, Transcript: session.Transcript}
	if info, err := os.Stat(session.Transcript); err == nil {
		other.Offset = max(0, info.Size()-back)
	}
	return other
}

// mark leaves a transcriptCursor before the first send to a session. The caller has the relay's turn.
func (r *relay) mark(s send, session bus.Session) error {
	if r.marked[session.ID] {
		return nil
	}
	dir := r.door.Base.Home.Path(cursorsDir, r.id)
	text, err := json.Marshal(transcriptCursor{PID: r.process.PID(), Since: r.started, Mail: s.mail[0]}.into(s.mailbox, session, 0))
	err = errors.Join(err, os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, bus.RandomHex(8)), text, 0o600))
	r.marked[session.ID] = err == nil
	return err
}

// readCursors gives those in a relay's directory. One that is not whole was followed by no send.
func readCursors(dir string) (cursors []*transcriptCursor) {
	files, _ := os.ReadDir(dir) // there is none before the first send
	for _, file := range files {
		var t transcriptCursor
		if text, err := os.ReadFile(filepath.Join(dir, file.Name())); err == nil && json.Unmarshal(text, &t) == nil {
			cursors = append(cursors, &t)
		}
	}
	return cursors
}

// sentReply is a reply as a transcript has it.
type sentReply struct {
	body string
	at   time.Time
	// after is the mail that the session had read by then.
	after []string
}

// follow reads on, and gives the replies that the relay accepted before it ended.
func (t *transcriptCursor) follow(ended time.Time) (replies []sentReply, err error) {
	if t.calls == nil {
		t.calls = map[string]sentReply{}
	}
	t.Offset, err = claude.Harness{}.History(t.Transcript, t.Offset, func(out harness.Event) {
		switch out.Kind {
		case bus.InputTaken:
			t.read = append(t.read, envelope.IDs(out.Text)...)
		case bus.ToolStarted:
			var call peer.Call
			// Outside its lifetime, the relay's pid may be another's.
			if out.Tool.Name == peer.Tool && json.Unmarshal(out.Tool.Input, &call) == nil && peer.PID(call.To) == t.PID &&
				out.At.After(t.Since) && !out.At.After(ended) {
				t.calls[out.Tool.ID] = sentReply{call.Message, out.At, t.read}
			}
		case bus.ToolEnded:
			var result peer.Result
			reply, called := t.calls[out.Tool.ID]
			delete(t.calls, out.Tool.ID)
			if !called || json.NewDecoder(strings.NewReader(out.Tool.Output)).Decode(&result) != nil || !result.Success {
				return
			}
			// The session is told that a repeat was dropped.
			if reply.body != t.last.body || reply.at.Sub(t.last.at) > peer.RepeatWindow {
				replies = append(replies, reply)
			}
			t.last = reply
		}
	})
	return replies, err
}
