package httpserve

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"supercode/bus/sys/home"
)

// Host is where a server listens unless the owner chooses otherwise.
const Host = "127.0.0.1"

func portFile(dir home.Dir, name string) string { return dir.Path("ports", name) }

// Recorded reports whether the server of that name has ever listened, so that clients may know its port.
func Recorded(dir home.Dir, name string) bool {
	_, err := os.Stat(portFile(dir, name))
	return err == nil
}

// Listen is Rebind for a server whose port is recorded under ports/ in the home.
func Listen(dir home.Dir, name, host string) (net.Listener, error) {
	path := portFile(dir, name)
	text, _ := os.ReadFile(path)
	last, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return Rebind(name, host, last, func(port int) error {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		return home.WriteFile(path, []byte(strconv.Itoa(port)+"\n"))
	})
}

// Rebind binds the port that a server had last. If it had none, or another
// program has taken it, Rebind binds a free one and records that.
func Rebind(name, host string, last int, record func(port int) error) (net.Listener, error) {
	if last > 0 {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(last)))
		if err == nil {
			return listener, nil
		}
		slog.Warn("a server moves to another port, and its clients must ask for the new address", "server", name, "error", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, "0"))
	if err != nil {
		return nil, err
	}
	if err := record(listener.Addr().(*net.TCPAddr).Port); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// URL is the http address of a listener.
func URL(listener net.Listener) string { return "http://" + listener.Addr().String() }
