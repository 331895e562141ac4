package home

import (
	"net/netip"
	"path/filepath"
	"strings"
)

// IsLoopback reports whether only this machine can reach a listener on that host. Any other needs TLS.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback()
}

// SettingPath resolves a path in config.toml: ~ is the user's home, and a relative path starts beside that file.
func (d Dir) SettingPath(setting, userHome string) string {
	if strings.HasPrefix(setting+"/", "~/") {
		return filepath.Join(userHome, setting[1:])
	}
	if filepath.IsAbs(setting) {
		return setting
	}
	return d.Path(setting)
}
