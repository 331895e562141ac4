// Package web serves the owner's page: its files, and one WebSocket over which it calls the bus's routes as the owner.
//
// The page decides nothing. Beyond those routes it is given only an agent's output, and Markdown as HTML.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync"
	"syscall"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
	"supercode/handlers/api/turns"
)

// grantFile is in the home for as long as the page is on.
const grantFile = "web.json"

// grant is where the page is served, and the credential that opens it there.
//
// A browser gives what it has stored for an address to whichever program serves that address next.
// So a credential is never used at another address, nor once another program is seen to hold this one.
type grant struct {
	Listen string `json:"listen"`
	Token  string `json:"token"`
}

// Options are what a Server needs of the daemon.
type Options struct {
	Home     home.Dir
	UserHome string
	Client   *client.Client
	Cues     *service.Cues
	Turns    turns.Turns
}

// Server turns the page on and off.
type Server struct {
	options Options

	mu      sync.Mutex
	site    *site // nil while the page is off
	stopped bool
}

// New adds the routes of `supercode web`. Nothing listens until one is called.
func New(mux *service.Mux, options Options) *Server {
	s := &Server{options: options}
	service.Handle(mux, bus.OpenWeb, func(_ context.Context, _ bus.Caller, address bus.WebAddress) (bus.WebLink, error) {
		return s.open(address.Listen)
	})
	service.Handle(mux, bus.CloseWeb, func(context.Context, bus.Caller, bus.None) (bus.WebLink, error) {
		return bus.WebLink{}, s.close()
	})
	return s
}

// Prepare serves the page again if it was on. The daemon starts even if that fails.
func (s *Server) Prepare(context.Context) error {
	if s.granted().Token == "" {
		return nil
	}
	if _, err := s.open(""); err != nil {
		slog.Warn("the web page is not served; run `supercode web`", "error", err)
	}
	return nil
}

// Run waits for ctx to end, and then stops serving. The link stays good.
func (s *Server) Run(ctx context.Context) error {
	<-ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.stopSite()
	return nil
}

// granted is the zero grant if the page is off, or its file is damaged.
func (s *Server) granted() grant {
	var saved grant
	if home.ReadJSON(s.options.Home.Path(grantFile), &saved) != nil || saved.Token == "" {
		return grant{}
	}
	return saved
}

func (s *Server) open(typed string) (bus.WebLink, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped {
		return bus.WebLink{}, bus.ErrRestarting
	}
	config, err := s.options.Home.Config()
	if err != nil {
		return bus.WebLink{}, err
	}
	saved := s.granted()
	listen, err := parseListen(cmp.Or(typed, saved.Listen), saved.Listen, config.Web)
	if err != nil {
		return bus.WebLink{}, err
	}
	if s.site == nil || s.site.grant != saved || listen != saved.Listen || s.site.settings != config.Web {
		if err := s.start(listen, saved, config.Web); err != nil {
			return bus.WebLink{}, err
		}
	}
	return bus.WebLink{URL: s.site.link()}, nil
}

// start serves the page at listen. If it is served elsewhere, a failure leaves it there.
func (s *Server) start(listen string, saved grant, settings home.Web) error {
	secure, err := httpserve.LoadTLS(s.options.Home, s.options.UserHome, settings.TLSCert, settings.TLSKey)
	if err != nil {
		return bus.Errorf(bus.Invalid, "web.tls_cert and web.tls_key in config.toml must name a certificate and its key, in PEM: %v", err)
	}
	if s.site != nil && portOf(listen) == portOf(s.site.grant.Listen) {
		s.stopSite()
	}
	listener, err := httpserve.Bind(s.options.Home, "web", listen)
	if errors.Is(err, syscall.EADDRINUSE) && listen == saved.Listen {
		return errors.Join(fmt.Errorf("another program has taken %s, so the page's link is revoked; `supercode web` gives a new one", listen), s.revoke())
	}
	if err != nil {
		return fmt.Errorf("%w; free that address, or give another with --listen", err)
	}
	if bound := withPort(listen, portOf(listener.Addr().String())); bound != saved.Listen {
		saved = grant{Listen: bound, Token: bus.RandomHex(24)}
		if err := home.WriteJSON(s.options.Home.Path(grantFile), saved); err != nil {
			return errors.Join(err, listener.Close())
		}
	}
	s.stopSite()
	s.site = &site{grant: saved, settings: settings, secure: secure, calls: calls(s.options), cues: s.options.Cues}
	s.site.serve(listener)
	return nil
}

func (s *Server) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopSite()
	return s.revoke()
}

func (s *Server) revoke() error {
	if err := os.Remove(s.options.Home.Path(grantFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return home.Sync(string(s.options.Home))
}

func (s *Server) stopSite() {
	if s.site != nil {
		s.site.stop()
		s.site = nil
	}
}
