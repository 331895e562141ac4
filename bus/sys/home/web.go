package home

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// Web is the [web] table.
type Web struct {
	// URL is where a tunnel or a proxy offers the page.
	URL     string `toml:"url"`
	TLSCert string `toml:"tls_cert"`
	TLSKey  string `toml:"tls_key"`
}

// Origin gives URL as a browser names it in a request, or "" if there is none.
func (w Web) Origin() string {
	return strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(w.URL), "/"), ":443")
}

func (w Web) check() error {
	if (w.TLSCert == "") != (w.TLSKey == "") {
		return errors.New("web.tls_cert and web.tls_key go together; set both")
	}
	if w.URL == "" {
		return nil
	}
	if parsed, err := url.Parse(w.Origin()); err != nil || parsed.Host == "" || "https://"+parsed.Host != w.Origin() {
		return fmt.Errorf(`web.url is %q, but takes an https address without a path, such as "https://desk.example.net"`, w.URL)
	}
	return nil
}
