package bus

import "strings"

// ParseMessageID reads an id as it was pasted: letter case and surrounding space do not matter.
func ParseMessageID(typed string) (string, error) {
	id := strings.ToLower(strings.TrimSpace(typed))
	if !IsMessageID(id) {
		return "", Errorf(NotFound, "there is no message %q; an id is m- and 24 hex digits, as `supercode message inbox --all` shows", Clip(typed, 2*MessageIDLen))
	}
	return id, nil
}
