package web

import (
	"context"
	"crypto/tls"
	"embed"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"

	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
)

//go:embed page
var files embed.FS

// contentPolicy lets the page use its own files and socket, and nothing else. Only page/markdown.js may make HTML of a string.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types markdown"

// site is the page, served at one address.
type site struct {
	grant    grant
	settings home.Web
	secure   *tls.Config // nil without TLS
	calls    map[string]call
	cues     *service.Cues

	// stop closes the listener and every socket.
	stop    func()
	sockets sync.WaitGroup // the server does not wait for those
}

func (s *site) serve(listener net.Listener) {
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	s.stop = func() {
		cancel()
		<-stopped
		s.sockets.Wait()
	}
	go func() {
		defer close(stopped)
		if err := httpserve.ServeTLS(ctx, listener, s.secure, s); err != nil {
			slog.Error("the web page has stopped", "error", err)
		}
	}()
}

// link has the credential in its fragment, which a browser sends to no server and puts in no referrer.
func (s *site) link() string { return s.origin() + "/#key=" + s.grant.Token }

func (s *site) origin() string {
	if s.settings.URL != "" {
		return s.settings.Origin()
	}
	return s.scheme() + net.JoinHostPort(s.linkHost(), portOf(s.grant.Listen))
}

func (s *site) scheme() string {
	if s.secure == nil {
		return "http://"
	}
	return "https://"
}

// linkHost is the host that was asked for, unless the certificate is for another.
func (s *site) linkHost() string {
	host := hostOf(s.grant.Listen)
	if s.secure == nil || s.certifies(host) {
		return host
	}
	leaf := s.secure.Certificates[0].Leaf
	if i := slices.IndexFunc(leaf.DNSNames, func(name string) bool { return !strings.Contains(name, "*") }); i >= 0 {
		return leaf.DNSNames[i]
	}
	if len(leaf.IPAddresses) > 0 {
		return leaf.IPAddresses[0].String()
	}
	ip, _ := netip.ParseAddr(host)
	if name, err := os.Hostname(); err == nil && (host == "" || ip.IsUnspecified()) {
		return strings.ToLower(name)
	}
	return host
}

func (s *site) certifies(host string) bool {
	return s.secure != nil && s.secure.Certificates[0].Leaf.VerifyHostname(host) == nil
}

// knowsHost keeps out a site that has pointed its own name at this machine. Any port will do, since a tunnel may change it.
func (s *site) knowsHost(host string) bool {
	tunnel := hostOf(strings.TrimPrefix(s.settings.Origin(), "https://"))
	return host != "" && (home.IsLoopback(host) || host == tunnel || host == s.linkHost() || s.certifies(host))
}

func (s *site) knowsOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	return origin == "" || origin == s.settings.Origin() || strings.EqualFold(origin, s.scheme()+r.Host)
}

func (s *site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-DNS-Prefetch-Control", "off")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	switch {
	case !s.knowsHost(strings.ToLower(hostOf(r.Host))):
		http.Error(w, "supercode does not serve its page under this name. For a tunnel, set web.url in config.toml and run `supercode web` again.", http.StatusForbidden)
	case !s.knowsOrigin(r):
		http.Error(w, "Other sites may not use this page.", http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "The page takes only GET.", http.StatusMethodNotAllowed)
	case r.URL.Path == "/socket":
		s.serveSocket(w, r)
	default:
		page, _ := fs.Sub(files, "page") // the name is valid
		http.FileServerFS(page).ServeHTTP(w, r)
	}
}
