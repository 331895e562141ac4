package web

import (
	"cmp"
	"net"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/httpserve"
)

// anyPort leaves the choice of a port to httpserve.Bind.
const anyPort = "0"

// parseListen reads an address as people type it, and gives HOST:PORT. With no port, the page keeps that of its current address.
func parseListen(typed, current string, settings home.Web) (string, error) {
	address := strings.ToLower(strings.TrimSpace(typed))
	if _, rest, isURL := strings.Cut(address, "://"); isURL {
		address, _, _ = strings.Cut(rest, "/")
	}
	host, port, err := net.SplitHostPort(address)
	switch {
	case strings.Trim(address, "0123456789") == "":
		host, port = httpserve.Host, cmp.Or(address, anyPort)
	case err != nil:
		host, port = strings.Trim(address, "[]"), anyPort
	}
	// That name has two addresses, and another user could listen on the second.
	if host == "localhost" {
		host = httpserve.Host
	}
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil {
		return "", bus.Errorf(bus.Invalid, "--listen takes HOST:PORT, such as 127.0.0.1:8484, or a port up to 65535, not %q", typed)
	}
	if !home.IsLoopback(host) && settings.TLSCert == "" {
		return "", bus.Errorf(bus.Invalid, "%s is not a loopback address, so it needs TLS: set web.tls_cert and web.tls_key in config.toml, "+
			"or listen on 127.0.0.1 and use a tunnel", typed)
	}
	if port = strconv.FormatUint(number, 10); port == anyPort {
		port = cmp.Or(portOf(current), anyPort)
	}
	return net.JoinHostPort(host, port), nil
}

// hostOf gives the host of an address that may lack a port.
func hostOf(address string) string {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return strings.Trim(address, "[]")
	}
	return host
}

// portOf gives the port of HOST:PORT, or "".
func portOf(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func withPort(address, port string) string { return net.JoinHostPort(hostOf(address), port) }
