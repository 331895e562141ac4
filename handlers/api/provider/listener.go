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
func (d *Door) listen(settings home.Provider) (err error) {
	switch was := d.settings(); {
	case d.listener == nil:
		d.listener, err = d.bind(settings)
		if err != nil {
			return err
		}
	case was.Listen != settings.Listen || was.TLSCert != settings.TLSCert || was.TLSKey != settings.TLSKey:
		return bus.Errorf(bus.Invalid, "provider.listen or its certificate has changed in config.toml since %s was opened; run `supercode daemon restart` first", d.listener.url)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.Settings, d.problem = settings, nil
	return nil
}

func (d *Door) bind(settings home.Provider) (*listener, error) {
	secure, err := httpserve.LoadTLS(d.Home, d.Base.UserHome, settings.TLSCert, settings.TLSKey)
	if err != nil {
		return nil, bus.Errorf(bus.Invalid, "provider.tls_cert and provider.tls_key in config.toml must name a certificate and its key, in PEM: %v", err)
	}
	scheme := "http"
	if secure != nil {
		scheme = "https"
	}
	host, _, _ := net.SplitHostPort(settings.Listen) // the settings have been checked
	socket, err := httpserve.Bind(d.Home, "provider", settings.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; free that address, or set another as provider.listen in config.toml", err)
	}
	bound := socket.Addr().(*net.TCPAddr)
	if name, err := os.Hostname(); err == nil && bound.IP.IsUnspecified() {
		host = name
	}
	ctx, cancel := context.WithCancel(d.ctx)
	stopped := make(chan struct{})
	l := &listener{url: scheme + "://" + net.JoinHostPort(host, fmt.Sprint(bound.Port)), stop: func() {
		cancel()
		<-stopped
	}}
	err = d.spawn(func() {
		defer close(stopped)
		if err := httpserve.ServeTLS(ctx, socket, secure, d); err != nil {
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
func (d *Door) closeIfUnused() {
	if d.listener != nil && len(d.keys) == 0 {
		d.listener.stop()
		d.listener = nil
	}
}
