package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// The tests search for each half of the secret, so that they find it where deltas part it.
const (
	secretHead, secretTail = "sk-live-9f2Qx7", "Lm4Rt8Zw1Kc6Hb"
	secret                 = secretHead + secretTail
)

// everyAnswer gives all that the daemon will say of those messages, of its agents and of its log.
func everyAnswer(t *testing.T, w *world.World, ids ...string) (text string) {
	t.Helper()
	commands := []string{"who --all", "status", "agent list", "approvals", "daemon logs --lines 10000", "message inbox --all --peek", "message inbox --all --peek --as reviewer"}
	for _, id := range ids {
		commands = append(commands, "message show "+id, "message thread "+id)
	}
	for _, command := range commands {
		result := w.Run(append(strings.Fields(command), "--json")...)
		if !json.Valid([]byte(result.Stdout)) {
			t.Fatal(result)
		}
		text += result.Stdout
	}
	log := stockLog(t, w)
	for seq := range log.CachedInfo().State.LastSeq {
		text += string(must.Have(log.GetMsg(world.Context(t), seq+1)).Data)
	}
	return text
}

func wantGone(t *testing.T, w *world.World, when string, ids ...string) {
	t.Helper()
	for _, part := range []string{secretHead, secretTail} {
		if files := filesWith(t, string(w.State), part); len(files) > 0 {
			t.Errorf("%s, %q hold %s", when, files, part)
		}
	}
	if answers := everyAnswer(t, w, ids...); strings.Contains(answers, secretHead) || strings.Contains(answers, secretTail) {
		t.Errorf("%s, a query gives it", when)
	}
}

func eraseSecret(t *testing.T, w *world.World, flags ...string) bus.Erasure {
	t.Helper()
	erasure, err := world.Decode[bus.Erasure](w.RunInput(secret+"\n", append([]string{"erase", "--text", "-", "--json"}, flags...)...))
	must.Pass(t, err)
	return erasure
}

func TestAnErasedStringIsInNoFileAndNoAnswer(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t, "claude-code")
	w.Model.Script(func(r model.Request) model.Reply {
		switch {
		case r.AfterTool():
			return model.Reply{Deltas: []string{"The key is " + secretHead, secretTail + ", I think."}}
		case strings.Contains(r.Fresh().Text(), secret):
			return model.Reply{Shell: "echo " + secret}
		}
		return model.Reply{Text: "still here"}
	})
	w.Must(t, "agent", "create", "reviewer", "--description", "knows "+secret)
	w.Must(t, "agent", "create", "worker", "--harness", "claude-code", "--env", "LEAKED="+secret)
	// Repeats have Pebble compress it.
	sent := world.MustJSON[bus.Progress](t, w, "message", "send", "reviewer", strings.Repeat("use "+secret+" now\n", 50), "--subject", secret, "--key", secret).ID
	bystander := world.MustJSON[bus.Progress](t, w, "message", "send", "reviewer", "a bystander").ID
	ask := strings.TrimSpace(w.Must(t, "message", "ask", "worker", "what is "+secret+"?", "--no-wait"))
	w.Must(t, "message", "wait", ask)
	tenant := world.MustJSON[providerKey](t, w, "provider", "key", "create", "tenant", "--agent", "worker")
	history := func() string {
		url := world.MustJSON[providerKey](t, w, "provider", "key", "create", "tenant").URL
		return string(post(t, url, tenant.Key, `{"method": "agent.history", "params": {"agentId": "worker"}}`))
	}
	consumer := must.Have(stockLog(t, w).CreateConsumer(world.Context(t), jetstream.ConsumerConfig{Durable: "audit"}))
	must.Pass(t, must.Have(consumer.Next()).DoubleAck(world.Context(t)))
	w.Must(t, "daemon", "backup", w.Dir+"/before.backup")
	w.Must(t, "daemon", "stop", "--when-idle")
	must.Pass(t, os.WriteFile(w.State.DaemonLog(), []byte(w.DaemonLog()+"a harness said "+secret+"\n"), 0o600))

	// The search can find it in each kind of place.
	before := strings.Join(filesWith(t, w.Dir, secret), " ")
	for _, place := range []string{".sst", "EVENTS/msgs", "TURNS/msgs", "environments/", "daemon.log", "before.backup"} {
		if !strings.Contains(before, place) {
			t.Fatalf("it is not found in %s, only in %s", place, before)
		}
	}
	preview := eraseSecret(t, w)
	if preview.Done || len(preview.IDs) != 3 || !strings.Contains(everyAnswer(t, w, sent), secret) || !strings.Contains(history(), secret) {
		t.Fatalf("without --yes: %+v", preview)
	}
	receipts := world.MustJSON[bus.Report](t, w, "message", "show", ask).Receipts
	events := world.MustJSON[bus.Daemon](t, w, "daemon", "status").Events

	erasure := eraseSecret(t, w, "--yes")
	if !erasure.Done || !slices.Equal(erasure.IDs, preview.IDs) || !strings.Contains(strings.Join(erasure.Remains, " "), "transcripts") {
		t.Errorf("with --yes: %+v", erasure)
	}
	wantGone(t, w, "when erase returns", sent, ask)
	if text := history(); strings.Contains(text, secretHead) || strings.Contains(text, secretTail) || !strings.Contains(text, "The key is [erased]") {
		t.Errorf("the history is %s", text)
	}
	if got := world.MustJSON[bus.Report](t, w, "message", "show", ask).Receipts; fmt.Sprint(got) != fmt.Sprint(receipts) {
		t.Errorf("the receipts went from %v to %v", receipts, got)
	}
	inbox := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "reviewer")
	if len(inbox) != 2 || inbox[0].ID != sent || inbox[0].Body != strings.Repeat("use [erased] now\n", 50) || inbox[1].ID != bystander || inbox[1].Body != "a bystander" {
		t.Errorf("the inbox is %+v", inbox)
	}
	log := stockLog(t, w)
	if recorded := must.Have(log.GetLastMsgForSubject(world.Context(t), "log.erasure.*.done")); recorded.Sequence <= events || !strings.Contains(string(recorded.Data), sent) {
		t.Errorf("the log records %s as event %d", recorded.Data, recorded.Sequence)
	}
	if floor := must.Have(log.Consumer(world.Context(t), "audit")).CachedInfo().AckFloor.Stream; floor != 1 {
		t.Errorf("the consumer is at %d", floor)
	}
	if answer := w.Must(t, "message", "ask", "worker", "and now?"); strings.TrimSpace(answer) != "still here" {
		t.Errorf("the agent says %q", answer)
	}
	w.Must(t, "daemon", "rebuild", "--when-idle")
	w.Must(t, "daemon", "backup", w.State.Path("after.backup"))
	w.Must(t, "daemon", "stop")
	wantGone(t, w, "after a rebuild", sent, ask)
}

func TestAnErasedMessageLosesItsTextAndItsCopies(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "reviewer")
	createTalker(t, w)
	ask := strings.TrimSpace(w.Must(t, "message", "ask", "talker", "remember\n\""+secret+"\"", "--subject", "about "+secretHead, "--no-wait"))
	w.Must(t, "message", "wait", ask)
	keyed := []string{"message", "send", "reviewer", "also " + secret, "--key", "once"}
	sent := world.MustJSON[bus.Progress](t, w, keyed...).ID
	w.Must(t, "erase", sent, "--yes")
	if again := world.MustJSON[bus.Progress](t, w, keyed...).ID; again != sent {
		t.Errorf("the key of an erased message gives %s", again)
	}
	// A restore leaves a copy of the log in the home.
	w.Must(t, "daemon", "backup", w.Dir+"/backup")
	w.Must(t, "daemon", "restore", w.Dir+"/backup", "--when-idle")

	refused(t, w.Run("erase", "m-0123456789abcdef01234567", "--yes"), exitNotFound, "no message")
	refused(t, w.RunInput("abc", "erase", "--text", "-", "--yes"), exitUsage, "4 bytes")
	if shown := w.Must(t, "erase", ask); !strings.Contains(shown, "Nothing was changed") || !strings.Contains(shown, ask) {
		t.Errorf("without --yes: %s", shown)
	}
	if erasure := world.MustJSON[bus.Erasure](t, w, "erase", ask, "--yes"); !slices.Equal(erasure.IDs, []string{ask}) {
		t.Errorf("with --yes: %+v", erasure)
	}
	wantGone(t, w, "when erase returns", ask)
	if m := world.MustJSON[bus.Report](t, w, "message", "show", ask); m.Body != bus.Erased || m.State != bus.Answered {
		t.Errorf("the message is %+v", m)
	}
}

func TestASessionCannotErase(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t, "claude-code")
	w.Must(t, "agent", "create", "reviewer")
	id := world.MustJSON[bus.Progress](t, w, "message", "send", "reviewer", secret).ID
	w.Model.Script(func(r model.Request) model.Reply {
		if r.AfterTool() {
			return model.Reply{Text: r.Fresh().Text()}
		}
		return model.Reply{Shell: "supercode erase " + id + " --yes; echo " + secret + " | supercode erase --text -"}
	})
	w.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	if said := w.Must(t, "message", "ask", "worker", "try"); strings.Count(said, "only the owner") != 2 {
		t.Errorf("the session got %s", said)
	}
	if m := world.MustJSON[bus.Report](t, w, "message", "show", id); m.Body != secret {
		t.Errorf("the message is %+v", m)
	}
}

func TestAnErasureIsFinishedAfterAKillAtEachStep(t *testing.T) {
	t.Parallel()
	const copies, rename = "log/rewriting/log/jetstream/DAEMON/streams/", "/^rename"
	for _, step := range []struct{ name, call, path string }{
		{"removing the projections", "unlinkat", "projections"},
		{"copying the log", "openat", copies + "EVENTS/meta.sum.tmp"},
		{"moving the log's copy in", rename, copies + "EVENTS"},
		{"removing the old log", "unlinkat", "log/rewriting/EVENTS/msgs"},
		{"moving the output's copy in", rename, copies + "TURNS"},
		{"editing a file", "pwrite64", "agents/notes"},
		{"removing the plan", "unlinkat", "erasing"},
	} {
		t.Run(step.name, func(t *testing.T) {
			w := world.ForTest(t)
			w.Must(t, "agent", "create", "reviewer")
			createTalker(t, w)
			ask := strings.TrimSpace(w.Must(t, "message", "ask", "talker", "remember "+secret, "--no-wait"))
			w.Must(t, "message", "wait", ask)
			w.Must(t, "daemon", "stop", "--when-idle")
			must.Pass(t, os.WriteFile(w.State.Path("agents/notes"), []byte(secret), 0o600))

			daemon := killAt(t, w, step.call, step.path)
			must.Pass(t, daemon.Stderr.Await(world.Context(t), "msg=started"))
			// The command outlasts the daemon, and starts the next.
			if erasure := eraseSecret(t, w, "--yes"); !erasure.Done || !slices.Equal(erasure.IDs, []string{ask}) {
				t.Errorf("the erasure is %+v", erasure)
			}
			if starts := strings.Count(daemon.Stderr.String(), "msg=started"); starts != 1 {
				t.Fatal("the daemon was not killed")
			}
			daemon.Wait()
			wantGone(t, w, "after the kill", ask)
			if n := strings.Count(everyAnswer(t, w), string(bus.TextErased)); n != 1 {
				t.Errorf("the log records %d erasures", n)
			}
		})
	}
}

func TestAnOpenTaskOutlastsTheErasureOfInputAndProgress(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t, "claude-code")
	erased := make(chan struct{})
	w.Model.Script(func(r model.Request) model.Reply {
		if strings.Contains(r.Fresh().Text(), "typed by a person") {
			return model.Reply{Text: "noted " + secret}
		}
		return model.Reply{Text: "finished", Hold: erased}
	})
	w.Must(t, "agent", "create", "reviewer")
	w.Must(t, "agent", "create", "worker", "--harness", "claude-code")
	input := must.Have(client.Call(world.Context(t), dial(t, w), bus.SubmitInput, bus.Input{Name: "worker", Text: "typed by a person: " + secret})).ID
	reported := strings.TrimSpace(w.Must(t, "message", "ask", "reviewer", "how is it going?", "--no-wait"))
	w.Must(t, "message", "reply", reported, "--as", "reviewer", "--progress", "found "+secret)
	running := strings.TrimSpace(w.Must(t, "message", "ask", "worker", "take your time", "--no-wait", "--after-turn"))
	must.Have(w.Model.Wait(world.Context(t), func(r model.Request) bool { return strings.Contains(r.Fresh().Text(), "take your time") }))
	if preview := world.MustJSON[bus.Erasure](t, w, "erase", input); !slices.Equal(preview.IDs, []string{input}) {
		t.Errorf("an input by its id: %+v", preview)
	}

	if erasure := eraseSecret(t, w, "--yes"); erasure.Events < 3 {
		t.Errorf("want the input, the turn's text and the progress: %+v", erasure)
	}
	wantGone(t, w, "when erase returns", reported, running)
	close(erased)
	if answer := w.Must(t, "message", "wait", running); strings.TrimSpace(answer) != "finished" {
		t.Errorf("the answer is %q", answer)
	}
	w.Must(t, "daemon", "stop", "--when-idle")
	wantGone(t, w, "after the turn", reported, running)
}
