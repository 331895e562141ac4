package peer

import (
	"net/url"
	"strings"

	"github.com/google/uuid"
)

const (
	opening      = "<cross-session-message"
	closing      = "\n</cross-session-message>"
	noticePrefix = "[Cross-session delivery notice] "
)

// Inbound is what other sessions have told a relay. Whatever queued up comes as one prompt.
type Inbound struct {
	Replies []Reply
	Notices []Notice
	// Strange counts the lines that are neither.
	Strange int
}

// Reply is a session's message.
type Reply struct {
	Socket string // of the session that sent it
	Name   string
	Body   string
}

// Fate is what a session did with messages other than read them.
type Fate string

// The fates.
const (
	Held     Fate = "held"
	Released Fate = "released"
	Refused  Fate = "refused" // by a setting
	Denied   Fate = "denied"  // by its user
	Expired  Fate = "expired"
	Dropped  Fate = "dropped"
)

// Notice is a session's word on earlier sends.
type Notice struct {
	Fate Fate
	// Sends are the ids that their Results had.
	Sends []string
	// Cause is Claude Code's reason for a drop.
	Cause string
}

// Parse splits a prompt. No body can end its envelope or pose as a notice, since Claude Code escapes the tags in it.
func Parse(prompt string) (in Inbound) {
	for closable := true; prompt != ""; {
		line, rest, _ := strings.Cut(prompt, "\n")
		if closable && strings.HasPrefix(line, opening) {
			var body, after string
			if body, after, closable = strings.Cut(rest, closing); closable {
				socket := strings.TrimPrefix(attribute(line, "from"), scheme)
				in.Replies = append(in.Replies, Reply{Socket: unquote(socket), Name: attribute(line, "from-name"), Body: unescape(body)})
				prompt = after
				continue
			}
		}
		if notice, ok := parseNotice(line); ok {
			in.Notices = append(in.Notices, notice)
		} else if line != "" {
			in.Strange++
		}
		prompt = rest
	}
	return in
}

func attribute(tag, name string) string { return between(tag, " "+name+`="`, `"`) }

// unquote undoes the percent signs with which an address spells a path's spaces and the like.
func unquote(socket string) string {
	if path, err := url.PathUnescape(socket); err == nil {
		return path
	}
	return socket
}

func between(text, before, after string) string {
	_, text, _ = strings.Cut(text, before)
	text, _, _ = strings.Cut(text, after)
	return text
}

// unescape removes the backslash that Claude Code puts after the < of its own
// tags. One that the author wrote there cannot be told from those.
func unescape(body string) string {
	pieces := strings.Split(body, `<\`)
	var out strings.Builder
	out.WriteString(pieces[0])
	for _, piece := range pieces[1:] {
		out.WriteByte('<')
		if !startsTag(piece) {
			out.WriteByte('\\')
		}
		out.WriteString(piece)
	}
	return out.String()
}

func startsTag(text string) bool {
	text = strings.TrimLeft(text, "/ \t\r\n")
	name := text[:len(text)-len(strings.TrimLeftFunc(text, func(r rune) bool {
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '_'
	}))]
	switch strings.ToLower(name) {
	case "cross-session-message", "agent-message", "teammate-message":
		return true
	}
	return false
}

// parseNotice reads the fate from the words before the parenthesis, since the advice after it names other fates.
func parseNotice(line string) (notice Notice, ok bool) {
	text, ok := strings.CutPrefix(line, noticePrefix)
	if !ok {
		return notice, false
	}
	news, rest, _ := strings.Cut(text, " (recipient: ")
	for _, wording := range [...]struct {
		words string
		fate  Fate
	}{
		{"dropped", Dropped}, {"before expiry", Expired}, {"released", Released},
		{"denied", Denied}, {"refused", Refused}, {"held", Held},
	} {
		if strings.Contains(news, wording.words) {
			notice.Fate = wording.fate
			break
		}
	}
	for id := range strings.FieldsFuncSeq(between(rest, "msg_id: ", ")"), func(r rune) bool { return r == ',' || r == ' ' || r == ';' }) {
		if uuid.Validate(id) == nil {
			notice.Sends = append(notice.Sends, id)
		}
	}
	if notice.Fate == Dropped {
		notice.Cause = between(rest, "NOT delivered (", ")")
	}
	return notice, notice.Fate != "" && len(notice.Sends) > 0
}
