package home

import (
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"supercode/bus"
)

// Provider is the [provider] table.
type Provider struct {
	Listen        string       `toml:"listen"`
	TLSCert       string       `toml:"tls_cert"`
	TLSKey        string       `toml:"tls_key"`
	Harness       string       `toml:"harness"`
	WorkspaceRoot string       `toml:"workspace_root"`
	Recap         string       `toml:"recap"`
	RecapModel    string       `toml:"recap_model"`
	RecapTimeout  bus.Duration `toml:"recap_timeout"`
}

// The values of Provider.Recap.
const (
	RecapByModel   = "model"
	RecapByExcerpt = "excerpt"
)

// ProviderKeys is the file of the provider API's key hashes.
const ProviderKeys = "provider.json"

func defaultProvider() Provider {
	return Provider{
		Listen: "127.0.0.1:0", Harness: "claude-code", WorkspaceRoot: "~/supercode-agents",
		Recap: RecapByModel, RecapTimeout: bus.Duration(15 * time.Second),
	}
}

func (p Provider) check() error {
	host, port, err := net.SplitHostPort(p.Listen)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	switch {
	case err != nil:
		return fmt.Errorf(`provider.listen is %q, but takes HOST:PORT, such as "127.0.0.1:8787"`, p.Listen)
	case (p.TLSCert == "") != (p.TLSKey == ""):
		return errors.New("provider.tls_cert and provider.tls_key go together; set both")
	case p.TLSCert == "" && !IsLoopback(host):
		return fmt.Errorf("provider.listen is %q, which is not a loopback address, and keys must not cross a network in the clear; set provider.tls_cert and provider.tls_key", p.Listen)
	case !strings.HasPrefix(p.WorkspaceRoot+"/", "~/") && !filepath.IsAbs(p.WorkspaceRoot):
		return fmt.Errorf("provider.workspace_root is %q, but takes an absolute path, or one that starts with ~/", p.WorkspaceRoot)
	case p.Recap != RecapByModel && p.Recap != RecapByExcerpt:
		return fmt.Errorf("provider.recap is %q, but takes %q or %q", p.Recap, RecapByModel, RecapByExcerpt)
	case p.RecapTimeout < bus.Duration(10*time.Millisecond):
		return errors.New(`provider.recap_timeout is a duration with a unit, such as "15s"`)
	}
	return bus.CheckLine("setting provider.recap_model", p.RecapModel, bus.MaxSubject)
}
