package bus

import (
	"cmp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits on what users give us.
const (
	MaxBody        = 1 << 20  // bytes of a body
	MaxShownBody   = 32 << 10 // bytes of a body that a model is shown at once
	MaxShownBatch  = 96 << 10 // bytes of a backlog that a model is shown at once
	MaxName        = 64       // characters
	MaxSubject     = 200      // characters
	MaxKey         = 200      // characters
	MaxDescription = 1000     // characters
	MaxHTTPRequest = 32 << 20 // bytes

	// MaxPayload is the largest NATS message: two full bodies, escaped at worst.
	MaxPayload = 16 << 20
	// PageBytes is how much body text one reply carries before it says that more remains.
	PageBytes = 1 << 20
)

// CheckBody refuses a body that is blank, too large or not UTF-8.
func CheckBody(body string) error {
	switch {
	case len(body) > MaxBody:
		return Errorf(Invalid, "the body is over the limit of 1 MiB; put it in a file and send the path")
	case !utf8.ValidString(body):
		return Errorf(Invalid, "the body is not UTF-8 text; convert it (with iconv, say) or send the file's path")
	case strings.TrimSpace(strings.TrimPrefix(body, "\ufeff")) == "":
		return Errorf(Invalid, "the body is empty; give the text as an argument or on stdin")
	}
	return nil
}

// CheckLine refuses a short field that is too long, not UTF-8, or more than one line of plain text.
func CheckLine(what, text string, limit int) error {
	switch {
	case utf8.RuneCountInString(text) > limit:
		return Errorf(Invalid, "the %s is over the limit of %d characters", what, limit)
	case !utf8.ValidString(text):
		return Errorf(Invalid, "the %s is not UTF-8 text", what)
	case strings.ContainsFunc(text, unicode.IsControl):
		return Errorf(Invalid, "the %s must be one line, without control characters", what)
	}
	return nil
}

// CleanName gives a name as it is stored, or says why it cannot be one.
func CleanName(typed string) (string, error) {
	name := unmarked(typed)
	switch {
	case name == "":
		return "", Errorf(Invalid, "the name is empty")
	case strings.Contains(name, "@"):
		return "", Errorf(Invalid, "a name cannot contain @, which separates NAME@MACHINE")
	case strings.HasPrefix(strings.ToLower(name), addressPrefix):
		return "", Errorf(Invalid, "a name cannot start with %s, which begins a full address", addressPrefix)
	}
	return name, CheckLine("name", name, MaxName)
}

// Clip gives the longest prefix of text that fits in limit bytes and ends between characters.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	return text[:limit]
}

// OneLine makes each run of white space in text a single space, and drops any at its ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// CheckOptions refuses what is wrong with a send whatever its recipient and its body.
func (s Send) CheckOptions() error {
	switch {
	case s.Until != "" && s.Until != Stored && s.Until != Handed && s.Until != Delivered:
		return Errorf(Invalid, "--until takes stored, handed or delivered, not %q", s.Until)
	case s.Interrupt && (s.Queue || s.AfterTurn):
		return Errorf(Invalid, "--interrupt ends the running turn, so it goes with neither --queue nor --after-turn")
	case s.Progress && (s.ReplyTo == "" || s.Ask || s.Interrupt):
		return Errorf(Invalid, "progress is a report on an ask: give the id of that ask to reply to")
	case s.Workers && s.Repo != "" || s.To != "" && (s.Workers || s.Repo != ""):
		return Errorf(Invalid, "give only one of a recipient, --repo and --workers")
	case s.Source != "" && s.Source != Argument && s.Source != Piped:
		return Errorf(Invalid, "a source is argument or stdin, not %q", s.Source)
	case s.Queue && s.AfterTurn:
		return Errorf(Invalid, "--queue joins a running turn and --after-turn waits for its end; give one of them")
	}
	return cmp.Or(CheckLine("subject", s.Subject, MaxSubject), CheckLine("key", s.Key, MaxKey))
}
