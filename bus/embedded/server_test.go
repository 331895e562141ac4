package embedded

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/embedded/fsck"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

func limited(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func start(t testing.TB, options Options) *Server {
	t.Helper()
	if options.Home == "" {
		options.Home = home.Dir(t.TempDir())
	}
	s, err := Start(options)
	must.Pass(t, err)
	t.Cleanup(s.Close)
	return s
}

func serve(t testing.TB, s *Server) *Server {
	t.Helper()
	must.Pass(t, s.Listen())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := s.Serve(t.Context()); err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(serving.Wait)
	return s
}

// stock connects as any NATS client would, with what `bus env` prints.
func stock(t testing.TB, s *Server, options ...nats.Option) *nats.Conn {
	access := s.Access()
	conn := must.Have(nats.Connect(access.URL, append(options, nats.UserInfo(access.User, access.Password), nats.NoReconnect(), nats.Timeout(time.Minute))...))
	t.Cleanup(conn.Close)
	return conn
}

func eventData(seq uint64, size int) []byte {
	return fmt.Appendf(nil, `{"n":%d,"pad":%q}`, seq, strings.Repeat("x", size))
}

func records(after uint64, n, size int) []bus.Record {
	batch := make([]bus.Record, n)
	for i := range batch {
		batch[i] = bus.Record{Topic: "mail.reviewer.stored", Data: eventData(after+uint64(i)+1, size)}
	}
	return batch
}

func fill(t testing.TB, s *Server, n, size int) {
	t.Helper()
	last := s.Log().Last()
	must.Pass(t, s.Log().Append(limited(t), last, records(last, n, size)))
}

// replayed gives the events above after, each of which must be the one that fill put there.
func replayed(t testing.TB, s *Server, after uint64) string {
	t.Helper()
	var seen fsck.Spans
	must.Pass(t, s.Log().Replay(limited(t), after, func(seq uint64, data []byte) error {
		if !strings.HasPrefix(string(data), fmt.Sprintf(`{"n":%d,`, seq)) || !strings.HasSuffix(string(data), `x"}`) {
			return fmt.Errorf("event %d is %.40s", seq, data)
		}
		seen = seen.Add(fsck.Between(seq, seq))
		return nil
	}))
	return seen.String()
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestCallOverTheSocketOfALongHome(t *testing.T) {
	dir := home.Dir(filepath.Join(t.TempDir(), strings.Repeat("long", 50), "home"))
	s := start(t, Options{Home: dir})
	if _, err := client.Dial(dir); !errors.Is(err, client.ErrNoDaemon) {
		t.Fatalf("before Listen: %v", err)
	}
	inside := must.Have(s.Connect("test"))
	must.Have(inside.Subscribe("query.echo", func(msg *nats.Msg) { _ = msg.Respond(msg.Data) }))
	must.Pass(t, inside.Flush())
	serve(t, s)
	c := must.Have(client.Dial(dir))
	defer c.Close()
	large := strings.Repeat("x", bus.MaxPayload-1024)
	equal(t, "the echo is whole", must.Have(client.Call(limited(t), c, bus.Route[string, string]{Subject: "query.echo"}, large)) == large, true)
	if _, err := client.Call(limited(t), c, bus.DaemonStatus, bus.None{}); !errors.Is(err, nats.ErrNoResponders) {
		t.Fatalf("a route that nobody serves: %v", err)
	}
	must.Pass(t, filepath.Walk(string(dir), func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	s.Close()
	if _, err := client.Dial(dir); !errors.Is(err, client.ErrNoDaemon) {
		t.Fatalf("after Close: %v", err)
	}
}

func TestSocketLeftByAKilledDaemon(t *testing.T) {
	dir := home.Dir(t.TempDir())
	must.Have(dir.Listen()).Close()
	if _, err := client.Dial(dir); !errors.Is(err, client.ErrNoDaemon) {
		t.Fatal(err)
	}
	serve(t, start(t, Options{Home: dir}))
	must.Have(client.Dial(dir)).Close()
}

func TestCommandsOfAClientThatHasGoneArrive(t *testing.T) {
	s := serve(t, start(t, Options{}))
	inside := must.Have(s.Connect("test"))
	commands := must.Have(inside.SubscribeSync("cmd.note"))
	must.Pass(t, inside.Flush())
	c := must.Have(client.Dial(s.home))
	for range 500 {
		must.Pass(t, c.Conn().Publish("cmd.note", make([]byte, 1000)))
	}
	c.Close()
	for range 500 {
		must.Have(commands.NextMsgWithContext(limited(t)))
	}
}

func TestCloseLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s := serve(t, start(t, Options{}))
	fill(t, s, 40, 10)
	silent := must.Have(s.home.Dial())
	defer silent.Close()
	must.Have(silent.Read(make([]byte, 1)))
	s.Close()
}

func TestAccessLastsUnlessThePortIsTaken(t *testing.T) {
	s := serve(t, start(t, Options{}))
	first := s.Access()
	s.Close()
	s = serve(t, start(t, Options{Home: s.home}))
	equal(t, "access after a restart", s.Access(), first)
	s.Close()
	taken := must.Have(net.Listen("tcp4", strings.TrimPrefix(first.URL, "nats://")))
	defer taken.Close()
	s = serve(t, start(t, Options{Home: s.home}))
	equal(t, "the same port", s.Access().URL == first.URL, false)
	must.Pass(t, stock(t, s).Flush())
}

func TestListening(t *testing.T) {
	s := serve(t, start(t, Options{}))
	conn, inside := stock(t, s), must.Have(s.Connect("test"))
	for _, wildcard := range []string{">", "reader.*", "*.one"} {
		must.Have(conn.SubscribeSync(wildcard))
	}
	must.Have(inside.SubscribeSync("reader.one"))
	must.Pass(t, errors.Join(conn.Flush(), inside.Flush()))
	equal(t, "wildcards and the daemon itself", s.Listening("reader.one") || s.Listening("reader.*"), false)
	literal := must.Have(conn.SubscribeSync("reader.one"))
	must.Pass(t, conn.Flush())
	equal(t, "subscribed", s.Listening("reader.one"), true)
	must.Pass(t, errors.Join(literal.Unsubscribe(), conn.Flush()))
	equal(t, "unsubscribed", s.Listening("reader.one"), false)
}

func TestAppendAndReplay(t *testing.T) {
	s := start(t, Options{})
	equal(t, "an empty log", replayed(t, s, 0), "")
	for _, n := range []int{1, 2, 5, 40, 1000, 1000, 1000, 1} {
		fill(t, s, n, 100)
	}
	fill(t, s, 5, 6<<20)
	equal(t, "all", replayed(t, s, 0), "1 to 3054")
	for name, err := range map[string]error{
		"a stale position": s.Log().Append(limited(t), 3053, records(3053, 2, 10)),
		"too many":         s.Log().Append(limited(t), 3054, records(3054, 1001, 10)),
		"too large":        s.Log().Append(limited(t), 3054, records(3054, 1, bus.MaxPayload)),
	} {
		if _, certain := errors.AsType[*bus.Error](err); !certain {
			t.Errorf("%s: %v", name, err)
		}
	}
	id := s.Log().ID()
	s.Close()
	s = start(t, Options{Home: s.home})
	equal(t, "the id after a restart", s.Log().ID(), id)
	equal(t, "the last block", replayed(t, s, 3053), "3054")
	equal(t, "the tail", replayed(t, s, 3000), "3001 to 3054")
	equal(t, "another log has that id", start(t, Options{}).Log().ID() == id, false)
}
