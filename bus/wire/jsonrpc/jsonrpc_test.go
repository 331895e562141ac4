package jsonrpc

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func TestResponsesAreInOrderWithEverythingElse(t *testing.T) {
	var sent, seen []string
	peer := &Peer{Version: Version, Send: func(m []byte) error { sent = append(sent, string(m)); return nil }}
	peer.Handle = func(r Request) {
		seen = append(seen, r.Method+string(r.Params))
		if r.ID != nil {
			if err := Reply(peer, r.ID, Empty{}); err != nil {
				t.Error(err)
			}
		}
	}
	for _, method := range []string{"first", "second", "third"} {
		Go(peer, method, Empty{}, func(result string, err error) {
			if refusal, ok := errors.AsType[*Error](err); ok {
				result = refusal.Message
			}
			seen = append(seen, method+":"+result)
		})
	}
	for _, message := range []string{
		`a banner`, `{"id":2,"result":"two"}`, `{"id":1,"method":"ask","params":[]}`, `{"id":2,"result":"again"}`,
		`{"id":1,"error":{"code":1,"message":"no"}}`, `{"id":null,"method":"note"}`, `{"id":3,"result":null}`,
	} {
		peer.Receive([]byte(message))
	}
	if want := []string{"second:two", "ask[]", "first:no", "notenull", "third:"}; !slices.Equal(seen, want) {
		t.Errorf("saw %q, want %q", seen, want)
	}
	if len(sent) != 4 || sent[0] != `{"jsonrpc":"2.0","id":1,"method":"first","params":{}}` || sent[3] != `{"jsonrpc":"2.0","id":1,"result":{}}` {
		t.Errorf("sent %q", sent)
	}
}

func TestACallEndsWithItsConnection(t *testing.T) {
	cause := errors.New("it crashed")
	peer := &Peer{}
	peer.Send = func([]byte) error { peer.Close(cause); return nil }
	for _, when := range []string{"waiting", "later"} {
		if _, err := Call[Empty](t.Context(), peer, "call", Empty{}); !errors.Is(err, cause) {
			t.Errorf("a %s call gave %v", when, err)
		}
	}
}

func TestACallEndsWithItsContextEvenIfNobodyReads(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	peer := &Peer{Send: func([]byte) error { cancel(); <-t.Context().Done(); return nil }}
	if _, err := Call[Empty](ctx, peer, "call", Empty{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzReceive(f *testing.F) {
	for _, message := range []string{`{"id":1,"result":7}`, `{"id":1,"error":null}`, `{"id":"1","method":7}`, `[]`, ``} {
		f.Add([]byte(message))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		peer := &Peer{Send: func([]byte) error { return nil }, Handle: func(Request) {}}
		ends := 0
		Go(peer, "call", Empty{}, func(string, error) { ends++ })
		peer.Receive(message)
		peer.Receive(message)
		peer.Close(nil)
		if ends != 1 {
			t.Errorf("the call ended %d times", ends)
		}
	})
}
