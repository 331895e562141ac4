package link

import (
	"encoding/base64"
	"reflect"
	"testing"

	"supercode/bus"
)

// FuzzToken checks that a token is refused as bad input, or else survives being encoded again.
func FuzzToken(f *testing.F) {
	var sound Token
	sound.Machine, sound.Hub, sound.Addresses = "leaf", "hub", []string{"127.0.0.1:7422", "[::1]:1"}
	seed, _ := bus.Encode(sound)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, typed := range []string{string(data), tokenPrefix + base64.RawURLEncoding.EncodeToString(data)} {
			token, err := ParseToken(typed)
			if bus.CodeOf(err) == bus.Invalid {
				continue
			}
			encoded, _ := token.Encode()
			if again, _ := ParseToken(encoded); err != nil || !reflect.DeepEqual(again, token) {
				t.Errorf("%+v became %+v: %v", token, again, err)
			}
		}
	})
}
