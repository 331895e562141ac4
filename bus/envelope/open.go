package envelope

import (
	"strconv"
	"strings"
)

// Opened is what an envelope says of its message.
type Opened struct{ From, Subject, Body string }

// Open reads the envelope of that message out of an input.
func Open(text, id string) (mail Opened, found bool) {
	_, rest, _ := strings.Cut(text, opening+id)
	header, rest, _ := strings.Cut(rest, ">\n")
	mail.From, header = attribute(header, "from")
	mail.Subject, _ = attribute(header, "subject")
	mail.Body, _, found = strings.Cut(rest, closing+id+">")
	return mail, found
}

func attribute(header, name string) (value, rest string) {
	rest, found := strings.CutPrefix(header, " "+name+"=")
	quoted, err := strconv.QuotedPrefix(rest)
	if !found || err != nil {
		return "", header
	}
	value, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it
	return value, rest[len(quoted):]
}
