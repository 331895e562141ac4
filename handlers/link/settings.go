package link

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/embedded/leaf"
	"supercode/bus/sys/home"
)

// settings is links.json: this machine's part in the links, with the keys that the log may not hold.
type settings struct {
	// Instance follows the secret in this machine's password. The hub keeps the first that it sees, so a token works on one machine.
	Instance string       `json:"instance"`
	Hub      *hubSettings `json:"hub,omitempty"`
	Joined   *Token       `json:"joined,omitempty"`

	// Other machines drop a receipt unless its number is higher than the last that they heard, but a
	// log that is restored uses its numbers again. So ReceiptBase is added to each, and rises whenever
	// the log is no longer the one named by Log.
	Log         string `json:"log,omitempty"`
	ReceiptBase uint64 `json:"receipt_base,omitempty"`
}

type hubSettings struct {
	Machine  string            `json:"machine"`
	ID       string            `json:"id"`
	Address  string            `json:"address"`
	Identity leaf.Identity     `json:"identity"`
	Members  map[string]member `json:"members"`
}

// member is an invited machine. The hub keeps only hashes of what it presents.
type member struct {
	ID       string `json:"id"`
	Secret   string `json:"secret"`
	Instance string `json:"instance,omitempty"` // empty until it joins
}

func hash(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// keyring holds the settings. What get gives is never changed.
type keyring struct {
	path string
	mu   sync.Mutex
	now  settings
}

func openKeyring(dir home.Dir, logID string) (*keyring, error) {
	k := &keyring{path: dir.Path(home.Links), now: settings{Instance: bus.RandomHex(16)}}
	switch err := home.ReadJSON(k.path, &k.now); {
	case errors.Is(err, fs.ErrNotExist):
		k.now.Log = logID
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read (%w); restore it, or delete it to end this machine's links", k.path, err)
	case k.now.Log != logID:
		// A count of restores would be restored too. The clock is not, and it runs faster than any log grows.
		k.now.Log, k.now.ReceiptBase = logID, max(uint64(time.Now().UnixMicro()), k.now.ReceiptBase)
		// A full disk must not stop the start. The next one raises the base again.
		if err := home.WriteJSON(k.path, k.now); err != nil {
			slog.Warn("the links' settings were not saved", "error", err)
		}
	}
	return k, nil
}

func (k *keyring) get() settings {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.now
}

// change edits a copy of the settings, which takes effect once it is on disk.
func (k *keyring) change(edit func(*settings) error) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	next := k.now
	if next.Hub != nil {
		hub := *next.Hub
		hub.Members = maps.Clone(hub.Members)
		next.Hub = &hub
	}
	if err := edit(&next); err != nil {
		return err
	}
	err := home.WriteJSON(k.path, next)
	if err == nil {
		k.now = next
	}
	return err
}

// admit reports whether password is that machine's, and binds an unused token to whoever presents it.
func (k *keyring) admit(machine, password string) bool {
	secret, instance, _ := strings.Cut(password, ".")
	matches := func(s settings) (member, bool) {
		if s.Hub == nil {
			return member{}, false
		}
		m := s.Hub.Members[machine]
		return m, same(m.Secret, secret) && (m.Instance == "" || same(m.Instance, instance))
	}
	if m, ok := matches(k.get()); !ok || m.Instance != "" {
		return ok
	}
	err := k.change(func(s *settings) error {
		m, ok := matches(*s)
		if !ok {
			return errors.New("its token has just been used or revoked")
		}
		m.Instance = hash(instance)
		s.Hub.Members[machine] = m
		return nil
	})
	if err != nil {
		slog.Warn("a machine could not join", "machine", machine, "error", err)
	}
	return err == nil
}

func same(hashed, given string) bool {
	return subtle.ConstantTimeCompare([]byte(hashed), []byte(hash(given))) == 1
}
