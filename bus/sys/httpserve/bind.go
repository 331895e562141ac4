package httpserve

import (
	"crypto/tls"
	"net"

	"supercode/bus/sys/home"
)

// Bind listens at HOST:PORT. Port 0 is the one that the server had last, as for Listen.
func Bind(dir home.Dir, name, address string) (net.Listener, error) {
	if host, port, err := net.SplitHostPort(address); err == nil && port == "0" {
		return Listen(dir, name, host)
	}
	return net.Listen("tcp", address)
}

// LoadTLS reads the certificate and the key that two settings name. Without a certificate it gives nil, which is no TLS.
func LoadTLS(dir home.Dir, userHome, cert, key string) (*tls.Config, error) {
	if cert == "" {
		return nil, nil
	}
	pair, err := tls.LoadX509KeyPair(dir.SettingPath(cert, userHome), dir.SettingPath(key, userHome))
	return &tls.Config{Certificates: []tls.Certificate{pair}}, err
}
