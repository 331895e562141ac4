package web

import (
	"strings"
	"testing"

	"supercode/bus/sys/home"
)

func TestAnAddressAsPeopleTypeIt(t *testing.T) {
	secure := home.Web{TLSCert: "cert.pem"}
	for _, c := range []struct {
		typed, current string
		settings       home.Web
		want, refusal  string
	}{
		{want: "127.0.0.1:0"},
		{typed: " 8484", want: "127.0.0.1:8484"},
		{typed: "LocalHost", current: "127.0.0.1:99", want: "127.0.0.1:99"},
		{typed: "http://127.0.0.1:8484/", want: "127.0.0.1:8484"},
		{typed: "::1", want: "[::1]:0"},
		{typed: ":8484", settings: secure, want: ":8484"},
		{typed: ":8484", refusal: "needs TLS"},
		{typed: "192.0.2.1", refusal: "needs TLS"},
		{typed: "127.0.0.1.example:80", refusal: "needs TLS"},
		{typed: "99999", refusal: "up to 65535"},
		{typed: "localhost:web", refusal: "HOST:PORT"},
	} {
		got, err := parseListen(c.typed, c.current, c.settings)
		if got != c.want || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%+v gave %q, %v", c, got, err)
		}
	}
}
