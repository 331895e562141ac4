package erase

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"supercode/bus"
	"supercode/bus/embedded"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

const (
	firstID  = "m-0123456789abcdef01234567"
	secondID = "m-76543210fedcba9876543210"
)

var sentAt = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func eraseEvent(e *eraser, event bus.Event) (edited bus.Event) {
	if err := json.Unmarshal(must.Have(e.event(embedded.Message{Data: must.Have(bus.Encode(event))})), &edited); err != nil {
		panic(err)
	}
	return edited
}

// eraseOutputs takes them for the worker's.
func eraseOutputs(e *eraser, outputs ...bus.Output) []bus.Output {
	turns, edited := newTurnsEraser(e), make([]bus.Output, len(outputs))
	record := func(i int) embedded.Message {
		return embedded.Message{Seq: uint64(i + 1), Subject: "turns.worker.0", Data: must.Have(bus.Encode(outputs[i]))}
	}
	for i := range outputs {
		must.Have(turns.gather(record(i)))
	}
	for i := range outputs {
		if err := json.Unmarshal(must.Have(turns.edit(record(i))), &edited[i]); err != nil {
			panic(err)
		}
	}
	return edited
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.300s\nwant %.300s", got, want)
	}
}

func TestAStringGoesInEachOfItsForms(t *testing.T) {
	for _, secret := range []string{"hunter2-hunter2", "two\nlines <&> \"quoted\" \\ é\u2028", "пароль-пароль"} {
		once := string(must.Have(json.Marshal(secret)))
		body := fmt.Sprintf("a %s b %s c %q d %s", secret, once, secret, must.Have(json.Marshal(once)))
		got := eraseEvent(newEraser(plan{Text: secret}), bus.Event{Message: &bus.Message{ID: firstID, Body: body}})
		equal(t, got.Message.Body, `a [erased] b "[erased]" c "[erased]" d "\"[erased]\""`)
	}
}

func TestAStringGoesFromAHarnesssOwnJSON(t *testing.T) {
	for secret, want := range map[string]string{
		"4111111111111111": `{"card":"[erased]","name":"top-secret","top-secret":1}`,
		"top-secret":       `{"card":4111111111111111,"name":"[erased]","[erased]":1}`,
		`"name":"top`:      `"{\"card\":4111111111111111,[erased]-secret\",\"top-secret\":1}"`,
	} {
		input := json.RawMessage(`{"card":4111111111111111,"name":"top-secret","top-secret":1}`)
		equal(t, string(eraseOutputs(newEraser(plan{Text: secret}), bus.Output{Tool: &bus.Tool{Input: input}})[0].Tool.Input), want)
	}
}

func TestWhatTheLogNeedsStaysAndIsNamed(t *testing.T) {
	for _, text := range []string{"stored", "reviewer", firstID} {
		e := newEraser(plan{Text: text})
		m := bus.Message{ID: firstID, ToName: "reviewer", ToMailbox: "reviewer", State: bus.Stored, Key: firstID, Body: "say " + text}
		got := eraseEvent(e, bus.Event{Type: bus.MailStored, Mailbox: "reviewer", Message: &m})
		m.Body = "say " + marker(span{0, len(text)})
		equal(t, fmt.Sprint(got.Type, got.Mailbox, *got.Message), fmt.Sprint(bus.MailStored, "reviewer", m))
		if remains := e.found.report(bus.Erasure{}).Remains; !strings.Contains(remains[len(remains)-1], "that the log needs") {
			t.Errorf("%s remains in %q", text, remains)
		}
	}
}

func TestDeltasLoseAStringHoweverTheyPartIt(t *testing.T) {
	const secret = "sécret-token"
	rapid.Check(t, func(t *rapid.T) {
		text := []rune(strings.Join(rapid.SliceOf(rapid.SampledFrom([]string{secret + " ", "sécret", "-token ", "x"})).Draw(t, "text"), ""))
		want := strings.ReplaceAll(string(text), secret, bus.Erased)
		var outputs []bus.Output
		for len(text) > 0 {
			n := rapid.IntRange(1, min(len(text), 20)).Draw(t, "length")
			outputs = append(outputs, bus.Output{Kind: bus.TextDelta, Text: string(text[:n])}, bus.Output{Kind: bus.ThinkingDelta, Text: "hm"})
			text = text[n:]
		}
		got := ""
		for _, out := range eraseOutputs(newEraser(plan{Text: secret}), outputs...) {
			if out.Kind == bus.TextDelta {
				got += out.Text
			}
		}
		if got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestAMessageGoesFromItsCopiesAndNoOtherMessage(t *testing.T) {
	var long strings.Builder
	for i := range 200 {
		fmt.Fprintf(&long, "line %d of the report\n", i)
	}
	body := strings.TrimSpace(long.String())
	e := newEraser(plan{Messages: []message{{ID: firstID, Subject: "Report", Body: body}}})
	stored := func(id string, kind bus.Kind) string {
		m := eraseEvent(e, bus.Event{Message: &bus.Message{ID: id, Kind: kind, Subject: "Report", Body: "> " + body}}).Message
		return m.Subject + "|" + m.Body
	}
	equal(t, stored(firstID, bus.Written), "|[erased]")
	equal(t, stored(secondID, bus.TurnText), "Report|> [erased]")
	equal(t, stored(secondID, bus.Written), "Report|> "+body)
	equal(t, fmt.Sprint(e.found.keptMessages), "["+secondID+"]")

	got := eraseOutputs(e,
		bus.Output{Tool: &bus.Tool{Output: firstID + " from offset 1000: " + body[1000:3000] + " (more)"}},
		bus.Output{Tool: &bus.Tool{Title: "send " + body[:40] + "…"}},
		bus.Output{Tool: &bus.Tool{Title: body[:40] + " of another"}})
	equal(t, got[0].Tool.Output, firstID+" from offset 1000: [erased] (more)")
	equal(t, got[1].Tool.Title, "send [erased]…")
	equal(t, got[2].Tool.Title, body[:40]+" of another")
}

func TestAShortMessageGoesOnlyFromWhatIsTiedToIt(t *testing.T) {
	e := newEraser(plan{Messages: []message{{ID: firstID, Body: "yes", Sender: "worker", At: sentAt}}})
	later := sentAt.Add(time.Hour)
	var texts []string
	for _, out := range eraseOutputs(e,
		bus.Output{Kind: bus.TextDelta, Turn: "1", At: sentAt, Text: "yes"},
		bus.Output{Kind: bus.InputTaken, At: later, Mail: []string{firstID}, Text: "yesterday: yes"},
		bus.Output{Kind: bus.TextDelta, Turn: "2", At: later, Text: "yes"},
	) {
		texts = append(texts, out.Text)
	}
	equal(t, strings.Join(texts, "|"), "***|yesterday: ***|yes")
	reply := bus.Message{ID: secondID, InReplyTo: firstID, Kind: bus.TurnText, Body: "yes"}
	equal(t, eraseEvent(e, bus.Event{Message: &reply}).Message.Body, "yes")
}

func TestFilesLoseAStringButCredentialsAreLeft(t *testing.T) {
	const secret = "pass\"word-1234"
	dir, e := home.Dir(t.TempDir()), newEraser(plan{Text: secret})
	files := map[string][2]string{
		"daemon.log":            {`error="pass\"word-1234" next`, `error="***************" next`},
		"environments/one.json": {`{"variables": {"KEY": "pass\"word-1234"}}`, `{"variables": {"KEY": "[erased]"}}`},
		"agents/worker/notes":   {"a " + secret, "a **************"},
		"bus.password":          {secret, secret},
	}
	for name, texts := range files {
		must.Pass(t, os.MkdirAll(filepath.Dir(dir.Path(name)), 0o700))
		must.Pass(t, os.WriteFile(dir.Path(name), []byte(texts[0]), 0o600))
	}
	for i, change := range []bool{false, true} {
		must.Pass(t, e.files(dir, change))
		for name, texts := range files {
			equal(t, string(must.Have(os.ReadFile(dir.Path(name)))), texts[i])
		}
	}
	if report := e.found.report(bus.Erasure{}); len(report.Files) != 3 || !slices.ContainsFunc(report.Remains, func(s string) bool { return strings.HasSuffix(s, "bus.password") }) {
		t.Errorf("the report is %+v", report)
	}
}
