package provider

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
)

// listener is the running HTTP server.
type listener struct {
	url  string
	stop func()
}

// listen starts the server unless it runs, and makes settings the ones in force. The caller holds admin.
func (s *Server) listen(settings home.Provider) (err error) {
	switch was := s.settings(); {
	case s.listener == nil:
		s.listener, err = s.bind(settings)
		if err != nil {
			return err
		}
	case was.Listen != settings.Listen || was.TLSCert != settings.TLSCert || was.TLSKey != settings.TLSKey:
		return bus.Errorf(bus.Invalid, "provider.listen or its certificate has changed in config.toml since %s was opened; run `supercode daemon restart` first", s.listener.url)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Settings, s.problem = settings, nil
	return nil
}

func (s *Server) bind(settings home.Provider) (*listener, error) {
	secure, err := httpserve.LoadTLS(s.Home, s.Base.UserHome, settings.TLSCert, settings.TLSKey)
	if err != nil {
		return nil, bus.Errorf(bus.Invalid, "provider.tls_cert and provider.tls_key in config.toml must name a certificate and its key, in PEM: %v", err)
	}
	scheme := "http"
	if secure != nil {
		scheme = "https"
	}
	host, _, _ := net.SplitHostPort(settings.Listen) // the settings have been checked
	socket, err := httpserve.Bind(s.Home, "provider", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; free that address, or set another as provider.listen in config.toml", err)
	}
	bound := socket.Addr().(*net.TCPAddr)
	if name, err := os.Hostname(); err == nil && bound.IP.IsUnspecified() {
		host = name
	}
	ctx, cancel := context.WithCancel(s.ctx)
	stopped := make(chan struct{})
	l := &listener{url: scheme + "://" + net.JoinHostPort(host, fmt.Sprint(bound.Port)), stop: func() {
		cancel()
		<-stopped
	}}
	err = s.spawn(func() {
		defer close(stopped)
		if err := httpserve.ServeTLS(ctx, socket, secure, s); err != nil {
			slog.Error("the provider API has stopped", "error", err)
		}
	})
	if err != nil {
		socket.Close()
		return nil, err
	}
	return l, nil
}

// closeIfUnused stops the server if no key could use it. The caller holds admin.
func (s *Server) closeIfUnused() {
	if s.listener != nil && len(s.keys) == 0 {
		s.listener.stop()
		s.listener = nil
	}
}
