package faults

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// talker is an ACP agent that answers "large" with one line of $1 bytes, "endless" with one that never ends, and "stall" never.
const talker = `
reply() { printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$1"; }
while read -r line; do
	id=${line#*\"id\":}; id=${id%%[,\}]*}
	case $line in
	*'"initialize"'*) reply '{"protocolVersion":1}' ;;
	*session/new*) reply '{"sessionId":"s"}' ;;
	*session/prompt*)
		printf '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"begin'
		case $line in
		*stall*) printf '"}}}}\n'; sleep 600 ;;
		*large*) head -c "$1" /dev/zero | tr '\0' x ;;
		*endless*) printf '"}}}}\n'; cat /dev/zero ;;
		esac
		printf '"}}}}\n'
		reply '{"stopReason":"end_turn"}' ;;
	esac
done`

func createTalker(t *testing.T, w *world.World) {
	large := "50000000"
	if world.Raced() {
		large = "8000000" // the detector makes JSON many times slower
	}
	w.Must(t, "agent", "create", "talker", "--harness", "acp", "--", "sh", "-c", talker, "talker", large)
}

// wantPeakBelow checks the most memory that the daemon has had.
func wantPeakBelow(t *testing.T, w *world.World, mebibytes int) {
	t.Helper()
	pid, err := w.DaemonPID()
	must.Pass(t, err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	must.Pass(t, err)
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var peak int
	_, err = fmt.Sscan(rest, &peak)
	must.Pass(t, err)
	if world.Raced() {
		mebibytes *= 4 // the detector's shadow
	}
	if t.Logf("the daemon's peak is %d MiB", peak>>10); peak>>10 > mebibytes {
		t.Errorf("want less than %d MiB", mebibytes)
	}
}

func TestAHarnessWithVeryLongLines(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	createTalker(t, w)
	began := time.Now()
	if answer := w.Must(t, "message", "ask", "talker", "large"); !strings.HasPrefix(answer, "beginxxx") || len(answer) > bus.MaxBody+1 {
		t.Errorf("the answer has %d bytes: %.20q", len(answer), answer)
	}
	t.Log("the long line took", time.Since(began))
	refused(t, w.Run("message", "ask", "talker", "endless"), exitFailed, "a line of more than 64 MiB")
	if answer := w.Must(t, "message", "ask", "talker", "short"); strings.TrimSpace(answer) != "begin" {
		t.Errorf("afterwards the answer is %.20q", answer)
	}
	wantPeakBelow(t, w, 700)
}

// endless is input that never ends.
type endless struct{ sent int }

func (e *endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = 'x'
	}
	e.sent += len(p)
	return len(p), nil
}

func TestAnEndlessStdinIsRefusedAtItsLimit(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	for _, c := range []struct {
		command, says string
		limit         int
	}{
		{"message send reviewer", "limit", 1 << 20},
		{"message ask reviewer", "limit", 1 << 20},
		{"agent create worker --harness pi --env-file /dev/stdin", "limit", 1 << 20},
		{"link join", "not a token", 1 << 20},
		{"mcp", "maximum line length", 16 << 20},
	} {
		cmd, input := w.Command(t.Context(), "supercode", strings.Fields(c.command)...), &endless{}
		cmd.Stdin = io.MultiReader(strings.NewReader(`{"jsonrpc":"`), input)
		if result := w.Background(cmd).Wait(); result.Code <= 0 || !strings.Contains(result.Stderr, c.says) || input.sent > c.limit+1<<20 {
			t.Errorf("after %d bytes: %v", input.sent, result)
		}
	}
}

// Every door allows a request 30 s, so this test mostly waits.
func TestAClientThatNeverFinishesIsDropped(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	createTalker(t, w)
	type door struct {
		URL, Key, Token, Address string
		BaseURL                  string `json:"base_url"`
	}
	nats := world.MustJSON[door](t, w, "bus", "env")
	provider := world.MustJSON[door](t, w, "provider", "key", "create", "tenant")
	frontend := world.MustJSON[door](t, w, "agent", "endpoint", "talker")
	hub := world.MustJSON[door](t, w, "link", "listen", "127.0.0.1:0")
	var relay struct{ Port int }
	record, err := os.ReadFile(w.State.Path("relay-endpoint.json"))
	must.Pass(t, errors.Join(err, json.Unmarshal(record, &relay)))

	var clients sync.WaitGroup
	// try says start, and then nothing, a byte now and then, or as much as it can.
	try := func(network, address, start string) {
		for _, manner := range []string{"stalls", "trickles", "floods"} {
			conn, err := net.Dial(network, address)
			must.Pass(t, err)
			must.Pass(t, conn.SetDeadline(time.Now().Add(world.Patience)))
			dropped := make(chan struct{})
			clients.Go(func() {
				defer close(dropped)
				defer conn.Close()
				if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Errorf("%s keeps a client that says %.40q and %s", address, start, manner)
				}
			})
			clients.Go(func() {
				_, err := io.WriteString(conn, start)
				if manner == "floods" {
					_, _ = io.Copy(conn, &endless{})
				}
				for manner == "trickles" && err == nil {
					select {
					case <-dropped:
					case <-time.After(time.Second):
					}
					_, err = io.WriteString(conn, "x")
				}
			})
		}
	}
	tryHTTP := func(address, key string) {
		target, err := url.Parse(address)
		must.Pass(t, err)
		head := "POST " + target.RequestURI() + " HTTP/1.1\r\nHost: " + target.Host + "\r\nAuthorization: Bearer " + key + "\r\n"
		try("tcp", target.Host, head+"X-Header: ")
		try("tcp", target.Host, head+"Transfer-Encoding: chunked\r\n\r\nfffffff\r\n")
	}
	try("unix", w.State.Socket(), `CONNECT {"user":"`)
	try("tcp", strings.TrimPrefix(nats.URL, "nats://"), `CONNECT {"user":"`)
	try("tcp", hub.Address, "\x16\x03\x01\x20\x00")
	tryHTTP(provider.URL, provider.Key)
	tryHTTP(frontend.BaseURL+protocol.RPCPath, frontend.Token)
	tryHTTP(fmt.Sprint("http://127.0.0.1:", relay.Port, "/v1/messages"), "none")

	w.Must(t, "message", "ask", "talker", "are others served meanwhile?")
	clients.Wait()
	wantPeakBelow(t, w, 300)
}
