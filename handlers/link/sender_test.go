package link

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"supercode/bus"
	"supercode/scripts/lab/must"
)

// senderTo gives a sender whose frames go to answer, which gives the machine's reply, or "" for none.
func senderTo(t *testing.T, answer func(sent []byte, id string) string) *sender {
	p := &peer{ctx: t.Context(), acks: make(chan frame, 1)}
	p.transmit = func(_ string, data []byte) error {
		var sent, reply frame
		must.Pass(t, json.Unmarshal(data, &sent))
		if text := answer(data, sent.ID); text != "" {
			must.Pass(t, json.Unmarshal([]byte(text), &reply))
			p.take(reply)
		}
		return nil
	}
	return &sender{peer: p, wait: batchWait}
}

func TestAnAnswerEndsTheLongWaitsOfASilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := false
		s := senderTo(t, func(_ []byte, id string) string {
			if silent {
				return ""
			}
			return `{"ack":"` + id + `"}`
		})
		var waits []time.Duration
		for _, silent = range []bool{true, true, true, false, true} {
			began := time.Now()
			if err := s.sendBatch(bus.Batch{Whole: true}); errors.Is(err, errUnanswered) != silent {
				t.Fatal(err)
			}
			waits = append(waits, time.Since(began))
		}
		if want := []time.Duration{batchWait, 2 * batchWait, 4 * batchWait, 0, batchWait}; !slices.Equal(waits, want) {
			t.Errorf("it waited %v", waits)
		}
	})
}

// A format 1 machine ignores what it does not know, and answers only a frame that has a roster or a batch.
func TestAFormat1MachineIsNotAudited(t *testing.T) {
	s := senderTo(t, func(sent []byte, id string) string {
		var known struct{ Batch *struct{} }
		must.Pass(t, json.Unmarshal(sent, &known))
		if known.Batch == nil {
			t.Fatalf("%s gets no answer", sent)
		}
		return `{"ack":"` + id + `"}`
	})
	s.unaudited = make([]string, 2000)
	must.Pass(t, s.audit())
	if len(s.unaudited) > 0 {
		t.Errorf("mail waits for an audit of %d messages", len(s.unaudited))
	}
}

// These are as a format 1 machine sends and reads them.
func TestFramesKeepTheirFormat1Form(t *testing.T) {
	for _, text := range []string{
		`{"id":"1","roster":[{"machine":"hub","id":"a","hub":true,"state":"up","connection":1}]}`,
		`{"id":"2","batch":{"items":[{"letter":{"id":"m-2","from":{"name":"lead","kind":"agent","id":"lead"},"to":{"name":"box"},` +
			`"subject":"s","body":"<b>","thread":"m-1","in_reply_to":"m-1","created_at":"2026-01-02T03:04:05Z","mode":"queue",` +
			`"kind":"turn_text","ask":true,"answers":true,"hops":3,"vouched":true}},` +
			`{"receipt":{"id":"m-1","state":"held","at":"2026-01-02T03:04:05Z","reason":"why","far":9}}],` +
			`"seen":[{"name":"lead","kind":"agent","id":"lead","harness":"pi","state":"idle","since":"2026-01-02T03:04:05Z","cwd":"/w","description":"d"}],` +
			`"gone":[{"name":"old"}],"whole":true}}`,
		`{"ack":"2","landings":[{"id":"m-2","state":"stored","reason":"why","to":{"kind":"agent","id":"box"}}]}`,
	} {
		var f frame
		must.Pass(t, json.Unmarshal([]byte(text), &f))
		if again, err := bus.Encode(f); string(again) != text {
			t.Errorf("%s\nbecame\n%s (%v)", text, again, err)
		}
	}
}
