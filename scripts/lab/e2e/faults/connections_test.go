package faults

import (
	"fmt"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

func startWithFileLimit(t *testing.T, w *world.World, files int) world.Result {
	program := must.Have(world.Binaries()) + "/supercode"
	return w.Background(w.Command(t.Context(), "sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$0" daemon start`, files), program)).Wait()
}

// flood opens more connections than the daemon has descriptors.
func flood(t *testing.T, network, address string) {
	for range 300 {
		conn := must.Have(net.DialTimeout(network, address, world.Patience))
		t.Cleanup(func() { conn.Close() })
	}
}

func TestALowLimitOnOpenFilesGivesRefusals(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	refused(t, startWithFileLimit(t, w, 40), exitFailed, "at least 64 files", "ulimit -n")
	must.Pass(t, startWithFileLimit(t, w, 256).Err())
	pid := must.Have(w.DaemonPID())
	w.Must(t, "agent", "create", "reviewer")
	access := world.MustJSON[bus.Access](t, w, "bus", "env")
	provider := world.MustJSON[struct{ URL string }](t, w, "provider", "key", "create", "tenant").URL
	hub := world.MustJSON[struct{ Address string }](t, w, "link", "listen", "127.0.0.1:0").Address
	sender := dial(t, w)

	// Those with no credential make room for one that has it, and it keeps its place.
	connect := func() (*nats.Conn, error) {
		conn, err := nats.Connect(access.URL, nats.UserInfo(access.User, access.Password), nats.Timeout(world.Patience), nats.NoReconnect())
		if err == nil {
			t.Cleanup(conn.Close)
		}
		return conn, err
	}
	flood(t, "tcp", strings.TrimPrefix(access.URL, "nats://"))
	var admitted []*nats.Conn
	for ctx := world.Context(t); len(admitted) < 256/8; time.Sleep(10 * time.Millisecond) {
		must.Pass(t, ctx.Err())
		if conn, err := connect(); err == nil {
			admitted = append(admitted, conn)
		}
	}
	if _, err := connect(); err == nil || !strings.Contains(err.Error(), "maximum connections exceeded") {
		t.Errorf("a stock client gets %v", err)
	}
	for _, conn := range admitted {
		must.Pass(t, conn.FlushTimeout(world.Patience))
	}
	flood(t, "tcp", must.Have(url.Parse(provider)).Host)
	flood(t, "tcp", hub)
	w.Must(t, "message", "send", "reviewer", "the ports do not lock the owner out")

	flood(t, "unix", w.State.Socket())
	if _, err := client.Dial(w.State); err == nil || !strings.Contains(err.Error(), "ulimit -n") {
		t.Errorf("the client that floods the socket gets %v", err)
	}
	w.Must(t, "message", "send", "reviewer", "nor does one client of the socket")
	// Both stores need new files for this.
	for range 3 {
		sendAtOnce(t, sender, 20, bus.MaxBody/2)
	}
	if now := must.Have(w.DaemonPID()); now != pid || strings.Contains(w.DaemonLog(), "too many open files") {
		t.Errorf("the daemon went from pid %d to %d:\n%s", pid, now, w.DaemonLog())
	}
}
