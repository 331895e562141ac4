package link

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/embedded/leaf"
	links "supercode/handlers/link"
	"supercode/scripts/lab/linked"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func TestJoining(t *testing.T) {
	t.Parallel()
	hub, twin := machine(t, "hub", ""), machine(t, "laptop", "")
	fresh := &linked.Machine{World: world.ForTest(t), Name: "laptop"}

	exits(t, hub, 2, "link listen", "link", "invite", "laptop")
	exits(t, hub, 2, "HOST:PORT", "link", "listen", "everywhere")
	address := world.MustJSON[bus.Listening](t, hub.World, "link", "listen", "127.0.0.1:0").Address
	exits(t, twin, 5, "address already in use", "link", "listen", address)
	exits(t, hub, 2, "own name", "link", "invite", "Hub")
	replaced := hub.Must(t, "link", "invite", "laptop")
	early := mail(t, hub, 4, "send", "worker@laptop", "before it joins")
	hub.Must(t, "message", "cancel", early.ID)
	typed := hub.Must(t, "link", "invite", "Laptop")
	token, err := links.ParseToken(typed)
	must.Pass(t, err)

	exits(t, hub, 2, "is a hub", "link", "join", typed)
	exits(t, fresh, 2, "cut short", "link", "join", typed[:len(typed)-9])
	exits(t, fresh, 5, "revoked or replaced", "link", "join", replaced)
	other := token
	other.Pin = leaf.NewIdentity().Pin()
	text, err := other.Encode()
	must.Pass(t, err)
	exits(t, fresh, 5, "not the hub that made the token", "link", "join", text)
	exits(t, fresh, 0, "No other machine", "link", "list")
	exits(t, twin, 2, `set machine = "ci"`, "link", "join", hub.Must(t, "link", "invite", "ci"))

	must.Pass(t, fresh.RunInput(typed[:60]+"\r\n  "+typed[60:], "link", "join").Err())
	exits(t, fresh, 0, "sc:laptop:agent:", "whoami")
	hub.Must(t, "agent", "create", "lead")
	hub.Must(t, "link", "allow", "laptop", "lead")
	mail(t, fresh, 0, "send", "lead@hub", "at once")
	exits(t, hub, 2, "cannot share a name", "link", "invite", "laptop")
	fresh.Must(t, "link", "join", typed)

	// The token is the first machine's, even while that one is away.
	must.Pass(t, fresh.StopDaemon())
	must.Pass(t, hub.Sees(world.Context(t), bus.Down, fresh))
	exits(t, twin, 5, "another machine has used it", "link", "join", typed)
	hub.Must(t, "daemon", "restart")
	mail(t, fresh, 0, "send", "lead@hub", "after both restarted", "--until", "handed")

	for _, m := range []*linked.Machine{hub, fresh} {
		must.Pass(t, filepath.WalkDir(string(m.State), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return nil
			}
			content, _ := os.ReadFile(path)
			info, err := entry.Info()
			if err == nil && strings.Contains(string(content), token.Secret) && (m == hub || entry.Name() != "links.json" || info.Mode() != 0o600) {
				t.Errorf("the secret is in %s", path)
			}
			return nil
		}))
	}
}
