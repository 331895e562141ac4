package bus

import (
	"crypto/rand"
	"encoding/hex"
	"strings"
	"unicode"
)

// ParseMessageID reads an id as it was pasted: letter case, and the space, quotes and punctuation around it, do not matter.
func ParseMessageID(typed string) (string, error) {
	id := strings.ToLower(strings.TrimFunc(typed, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }))
	if !IsMessageID(id) {
		return "", Errorf(NotFound, "there is no message %q; an id is m- and 24 hex digits, as `supercode message inbox --all` shows", Clip(typed, 2*MessageIDLen))
	}
	return id, nil
}

// MessageIDLen is the length of every message id.
const MessageIDLen = 26

// NewMessageID gives "m-" and 24 hex digits.
func NewMessageID() string { return "m-" + RandomHex(12) }

// IsMessageID reports whether id has the form of NewMessageID.
func IsMessageID(id string) bool {
	digits, ok := strings.CutPrefix(id, "m-")
	return ok && len(id) == MessageIDLen && strings.Trim(digits, "0123456789abcdef") == ""
}

// RandomHex gives n random bytes in hex.
func RandomHex(n int) string {
	raw := make([]byte, n)
	rand.Read(raw)
	return hex.EncodeToString(raw)
}
