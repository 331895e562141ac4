package history

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// namedPipe gives one that is also held open for writing, which keeps it from ending between two writers.
func namedPipe(t *testing.T, s stage) *os.File {
	path := s.Dir + "/pipe"
	must.Pass(t, syscall.Mkfifo(path, 0o600))
	pipe := must.Get(os.OpenFile(path, os.O_RDWR, 0))(t)
	t.Cleanup(func() { pipe.Close() })
	deadline, _ := world.Context(t).Deadline()
	_ = pipe.SetReadDeadline(deadline) // macOS has none for a pipe
	return pipe
}

func (s stage) owner(t *testing.T) string { return world.MustJSON[bus.Peer](t, s.World, "whoami").Name }

func TestTheOwnerHearsOfMailAndOfUnawaitedResults(t *testing.T) {
	s := newStage(t)
	pipe := namedPipe(t, s)
	must.Pass(t, s.Configure("notify_command = 'cat > "+pipe.Name()+"'\n"))
	s.Must(t, "agent", "create", "box")
	owner, heard := s.owner(t), json.NewDecoder(pipe)
	// They come in order, so each also shows that nothing else came before it.
	hears := func(kind, reason string) {
		t.Helper()
		var got bus.Problem
		must.Pass(t, heard.Decode(&got))
		if string(got.Kind) != kind || got.Reason != reason && reason != "" || got.Remedy == "" {
			t.Fatalf("the owner heard %+v, not %s %q", got, kind, reason)
		}
	}
	s.Must(t, "message", "send", owner, "It is green.", "--subject", "Build", "--as", "box")
	hears("mail", "Build: It is green.")

	s.Must(t, "message", "reply", s.Ask(t, "box", "Unawaited?"), "The result.", "--as", "box")
	hears("answer", "The result.")

	asker := s.Start("message", "ask", "box", "Awaited?")
	asks := world.MustUntil(t, s.World, bus.ReadHistory, bus.HistoryQuery{Grep: "^Awaited"}, func(p bus.HistoryPage) bool { return len(p.Entries) == 1 })
	s.Must(t, "message", "reply", asks.Entries[0].ID, "For the waiter alone.", "--as", "box")
	must.Contain(t, "the answer", asker.Wait().Stdout, "waiter alone")

	s.Ask(t, owner, "May I?", "--as", "box")
	hears("unanswered", "")

	s.Must(t, "daemon", "restart")
	s.Must(t, "message", "send", owner, strings.Repeat("é", 5000), "--as", "box")
	hears("mail", strings.Repeat("é", 500)+"…")
}

func TestAnAnswerIsToldOnceItsWaiterHasGone(t *testing.T) {
	s := newStage(t)
	pipe := namedPipe(t, s)
	must.Pass(t, s.Configure("notify_command = 'cat > "+pipe.Name()+"'\n"))
	s.Must(t, "agent", "create", "box")
	ask, heard := s.Ask(t, "box", "Well?"), json.NewDecoder(pipe)
	waiter := must.Get(client.Dial(s.State))(t)
	defer waiter.Close()
	must.Get(waiter.Conn().SubscribeSync(bus.AnswerClaim(ask)))(t)
	must.Pass(t, waiter.Conn().Flush())
	s.Must(t, "message", "reply", ask, "answer", "--as", "box")
	s.Must(t, "message", "send", s.owner(t), "mail", "--as", "box")
	for _, want := range []string{"mail", "answer"} {
		var got bus.Problem
		if err := heard.Decode(&got); err != nil || got.Reason != want {
			t.Fatalf("the owner heard %+v, not the %s: %v", got, want, err)
		}
		waiter.Close()
	}
}

// hostile would do harm if a recipe took it for a file, an option, markup or a command.
const hostile = `@/etc/hostname --help <b>bold</b> $(touch harmed) "quoted"` + "\nTitle: forged"

// recipe gives the settings of docs/history.md that have those words.
func recipe(t *testing.T, words string) string {
	for _, settings := range manual.Blocks(t, "docs/history.md", "toml") {
		if strings.Contains(settings, words) {
			return settings
		}
	}
	t.Fatalf("no recipe has %q", words)
	return ""
}

func (s stage) mailTheOwner(t *testing.T, settings string) {
	must.Pass(t, s.Configure(settings))
	s.Must(t, "agent", "create", "box")
	must.Pass(t, s.RunInput(hostile, "message", "send", s.owner(t), "--as", "box").Err())
}

func TestTheRecipeForAPhone(t *testing.T) {
	s := newStage(t)
	published := make(chan string, 1)
	ntfy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		published <- fmt.Sprint(r.Method, " ", r.URL.Path, " ", r.Header["Title"], " ", string(body))
	}))
	defer ntfy.Close()
	settings := strings.ReplaceAll(recipe(t, "https://ntfy.sh/"), "https://ntfy.sh", ntfy.URL)
	if strings.Count(settings, "://") != 1 || strings.Contains(settings, "ntfy.sh") {
		t.Fatalf("the recipe would reach more than the mock:\n%s", settings)
	}
	s.mailTheOwner(t, settings)
	select {
	case got := <-published:
		if want := "POST /YOUR-TOPIC [supercode] box (mail): " + hostile; got != want {
			t.Errorf("ntfy got %q, not %q", got, want)
		}
	case <-world.Context(t).Done():
		t.Fatal("ntfy got nothing")
	}
}

func TestTheRecipesForADesktop(t *testing.T) {
	t.Parallel()
	for program, want := range map[string]string{
		"notify-send": `["--app-name=supercode","--","box (mail)","@/etc/hostname --help &lt;b&gt;bold&lt;/b&gt; $(touch harmed) &quot;quoted&quot;\nTitle: forged"]`,
		"osascript":   `["-e","on run a","-e","display notification (item 2 of a) with title (item 1 of a)","-e","end run","--","box (mail)",` + string(must.Have(bus.Encode(hostile))) + `]`,
	} {
		t.Run(program, func(t *testing.T) {
			s := newStage(t)
			// A script that writes down its arguments stands in for the program, so that no real desktop is reached.
			pipe, standIn := namedPipe(t, s), s.Dir+"/stand-in"
			must.Pass(t, os.WriteFile(standIn, []byte(`for a; do printf %s "$a" | jq -Rs .; done | jq -sc . > `+pipe.Name()), 0o600))
			s.mailTheOwner(t, strings.ReplaceAll(recipe(t, program), program, "sh "+standIn))
			var got json.RawMessage
			if err := json.NewDecoder(pipe).Decode(&got); err != nil || string(got) != want {
				t.Errorf("it was given %s, not %s: %v", got, want, err)
			}
		})
	}
}
