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
	"supercode/bus/home"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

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
	check(t, err)
	t.Cleanup(s.Close)
	return s
}

func serve(t testing.TB, s *Server) *Server {
	t.Helper()
	check(t, s.Listen())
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
	conn := must(nats.Connect(access.URL, append(options, nats.UserInfo(access.User, access.Password), nats.NoReconnect(), nats.Timeout(time.Minute))...))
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
	check(t, s.Log().Append(limited(t), last, records(last, n, size)))
}

// replayed gives the events above after, each of which must be the one that fill put there.
func replayed(t testing.TB, s *Server, after uint64) string {
	t.Helper()
	var seen spans
	check(t, s.Log().Replay(limited(t), after, func(seq uint64, data []byte) error {
		if !strings.HasPrefix(string(data), fmt.Sprintf(`{"n":%d,`, seq)) || !strings.HasSuffix(string(data), `x"}`) {
			return fmt.Errorf("event %d is %.40s", seq, data)
		}
		seen = seen.add(between(seq, seq))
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
	inside := must(s.Connect("test"))
	must(inside.Subscribe("query.echo", func(msg *nats.Msg) { _ = msg.Respond(msg.Data) }))
	check(t, inside.Flush())
	serve(t, s)
	c := must(client.Dial(dir))
	defer c.Close()
	large := strings.Repeat("x", bus.MaxPayload-1024)
	equal(t, "the echo is whole", must(client.Call(limited(t), c, bus.Route[string, string]{Subject: "query.echo"}, large)) == large, true)
	if _, err := client.Call(limited(t), c, bus.DaemonStatus, bus.None{}); !errors.Is(err, nats.ErrNoResponders) {
		t.Fatalf("a route that nobody serves: %v", err)
	}
	check(t, filepath.Walk(string(dir), func(path string, info os.FileInfo, err error) error {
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
	must(dir.Listen()).Close()
	if _, err := client.Dial(dir); !errors.Is(err, client.ErrNoDaemon) {
		t.Fatal(err)
	}
	serve(t, start(t, Options{Home: dir}))
	must(client.Dial(dir)).Close()
}

func TestCommandsOfAClientThatHasGoneArrive(t *testing.T) {
	s := serve(t, start(t, Options{}))
	inside := must(s.Connect("test"))
	commands := must(inside.SubscribeSync("cmd.note"))
	check(t, inside.Flush())
	c := must(client.Dial(s.home))
	for range 500 {
		check(t, c.Conn().Publish("cmd.note", make([]byte, 1000)))
	}
	c.Close()
	for range 500 {
		must(commands.NextMsgWithContext(limited(t)))
	}
}

func TestCloseLeavesNothingRunning(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s := serve(t, start(t, Options{}))
	fill(t, s, 40, 10)
	silent := must(s.home.Dial())
	defer silent.Close()
	must(silent.Read(make([]byte, 1)))
	s.Close()
}

func TestAccessLastsUnlessThePortIsTaken(t *testing.T) {
	s := serve(t, start(t, Options{}))
	first := s.Access()
	s.Close()
	s = serve(t, start(t, Options{Home: s.home}))
	equal(t, "access after a restart", s.Access(), first)
	s.Close()
	taken := must(net.Listen("tcp4", strings.TrimPrefix(first.URL, "nats://")))
	defer taken.Close()
	s = serve(t, start(t, Options{Home: s.home}))
	equal(t, "the same port", s.Access().URL == first.URL, false)
	check(t, stock(t, s).Flush())
}

func TestListening(t *testing.T) {
	s := serve(t, start(t, Options{}))
	conn, inside := stock(t, s), must(s.Connect("test"))
	for _, wildcard := range []string{">", "reader.*", "*.one"} {
		must(conn.SubscribeSync(wildcard))
	}
	must(inside.SubscribeSync("reader.one"))
	check(t, errors.Join(conn.Flush(), inside.Flush()))
	equal(t, "wildcards and the daemon itself", s.Listening("reader.one") || s.Listening("reader.*"), false)
	literal := must(conn.SubscribeSync("reader.one"))
	check(t, conn.Flush())
	equal(t, "subscribed", s.Listening("reader.one"), true)
	check(t, errors.Join(literal.Unsubscribe(), conn.Flush()))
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
