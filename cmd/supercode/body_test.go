package main

import (
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/world"
)

func TestBodiesArriveByteForByte(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	w.Must(t, "agent", "create", "reader")
	var sent []string
	check := func(body string, result world.Result) {
		t.Helper()
		progress, err := world.Decode[bus.Progress](result)
		if err != nil || result.Code != 0 {
			t.Fatalf("%v: %v", result, err)
		}
		if got := w.Must(t, "message", "show", progress.ID, "--body"); got != body {
			t.Errorf("sent %.60q, got %.60q", body, got)
		}
		sent = append(sent, body)
	}
	send := []string{"message", "send", "reader", "--subject", "- dashed title", "--json"}
	for _, body := range []string{
		"- first\n- second", "--force is needed", "-1", "--- a/file", "--a=b is wrong", "@lead `id` $(id) \"x\" 'y'\t日本語", "\x1b[2J",
	} {
		check(body, w.Run(append(send, body)...))
	}
	check("--json", w.Run(append(send, "--", "--json")...))
	check("dashed stdin", w.RunInput("dashed stdin", append(send, "-")...))
	full := strings.Repeat("\x01", bus.MaxBody)
	for _, body := range []string{"\ufeffone\r\ntwo\r\n\r\n", " no final newline", full, full} {
		check(body, w.RunInput(body, send...))
	}

	// A reader that has gone takes nothing with it.
	gone, pipe, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	gone.Close()
	defer pipe.Close()
	inbox := w.Command(world.Context(t), "supercode", "message", "inbox", "--as", "reader")
	inbox.Stdout = pipe
	if inbox.Run() == nil {
		t.Error("inbox succeeded on a broken pipe")
	}

	// The full bodies make this several pages.
	mail := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "reader")
	if len(mail) != len(sent) {
		t.Fatalf("read %d messages, want %d", len(mail), len(sent))
	}
	for i, m := range mail {
		if m.Body != sent[i] || m.Subject != "- dashed title" {
			t.Errorf("message %d is %q: %.60q, want %.60q", i, m.Subject, m.Body, sent[i])
		}
	}
	if again := world.MustJSON[[]bus.Message](t, w, "message", "inbox", "--as", "reader"); len(again) > 0 {
		t.Errorf("%d messages were read twice", len(again))
	}
}
