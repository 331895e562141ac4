package link

import (
	"encoding/base64"
	"encoding/json"
	"strings"

	"supercode/bus"
	"supercode/bus/embedded/leaf"
)

const tokenPrefix = "sclink1-"

// Token is all that a machine needs to join a hub.
type Token struct {
	leaf.Credential
	Hub string `json:"hub"`
}

// Encode gives the token as one word.
func (t Token) Encode() (string, error) {
	data, err := bus.Encode(t)
	return tokenPrefix + base64.RawURLEncoding.EncodeToString(data), err
}

// ParseToken reads a token as it was pasted, perhaps wrapped over lines. No error repeats it.
func ParseToken(typed string) (t Token, _ error) {
	encoded, ok := strings.CutPrefix(strings.Join(strings.Fields(strings.TrimPrefix(typed, "\ufeff")), ""), tokenPrefix)
	if !ok {
		return t, bus.Errorf(bus.Invalid, "that is not a token, which starts with %s; get one with `supercode link invite MACHINE` on the hub", tokenPrefix)
	}
	data, err := base64.RawURLEncoding.DecodeString(encoded)
	if err != nil || json.Unmarshal(data, &t) != nil || !isMachine(t.Machine) || !isMachine(t.Hub) || t.Machine == t.Hub || len(t.Addresses) == 0 {
		return t, bus.Errorf(bus.Invalid, "the token is cut short or damaged; copy all of it")
	}
	return t, checkDialable(t.Addresses)
}

func isMachine(name string) bool { return name != "" && name == bus.Slug(name) }
