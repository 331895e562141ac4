package provider

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"supercode/scripts/lab/must"
	"supercode/scripts/lab/remote"
)

// FuzzBody checks that any body gets a well-formed reply or stream.
func FuzzBody(f *testing.F) {
	r := newRig(f, 1<<30)
	agent := r.newAgent()
	for _, seed := range []string{
		"", "null", "[]", "{", `{"id":{"a":[1]},"method":"agent.list","params":[]}`, `{"jsonrpc":"1.0","method":7}`,
		`{"id":1,"method":"agent.send","params":{"agentId":"AGENT","turnId":"t","message":{"text":"hi"}}}`,
		`{"method":"agent.send","params":{"agentId":"AGENT","turnId":"t","resume":true,"message":{"text":"\ud800"}}}`,
		`{"method":"agent.send","params":{"agentId":"AGENT","turnId":"u","message":{"text":"hi","attachments":[null,{"data":"data:"}]}}}`,
		`{"method":"agent.send","params":{"agentId":"AGENT\u0000","turnId":"\u0000","message":null}}`,
		`{"method":"agent.history","params":{"agentId":"AGENT","limit":1e9,"before":"AGENT.18446744073709551615"}}`,
		`{"method":"agent.history","params":{"agentId":"AGENT","limit":9223372036854775807,"before":"AGENT.1"}}`,
		`{"method":"agent.history","params":{"agentId":"AGENT","limit":null,"before":"AGENT.3"}}`,
		`{"method":"agent.create","params":{"name":"../\u202e","description":"\u0007"}}`,
		`{"method":"agent.rename","params":{"agentId":"AGENT","name":"@@x"}}`,
		`{"method":"agent.recap","params":{"agentId":"AGENT"}}`, `{"method":"agent.delete","params":{"agentId":"*"}}`,
		`{"method":"turn.cancel","params":{"turnId":"t"}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		response, err := r.app.Post(t.Context(), strings.NewReader(strings.ReplaceAll(body, "AGENT", agent)))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if response.Header.Get("Content-Type") == "application/json" {
			_, err = remote.ReadResult(response)
		} else {
			_, err = must.Have(remote.Read(response)).Rest()
		}
		switch code := remote.Code(err); {
		case code == internal && strings.Contains(err.Error(), "no responders"): // the rig has no runtime to delete
		case code != "" && code != invalidRequest && code != notFound && code != unsupported:
			t.Fatal(err)
		}
	})
}

func TestOnlyAClearYesApproves(t *testing.T) {
	for want, texts := range map[bool][]string{
		true: {"yes", "Yes.", " Y\n", "ok", "OK!", "approve", "Yes, please.", "ok, go ahead", "ｙｅｓ"},
		false: {
			"no", "yes, but don't", "yesterday", "yes?", "yes no", "not ok", "don't do it", "undo it", "please", "...",
			"ok but first", "approve nothing", "go", `"yes"`,
		},
	} {
		for _, text := range texts {
			if isClearYes(text) != want {
				t.Errorf("%q approves: %t", text, !want)
			}
		}
	}
}

func TestEarlyCancelsExpireAndAreBounded(t *testing.T) {
	var early earlyCancels
	now := time.Now()
	for n := range maxEarlyCancels + 1 {
		early.add(fmt.Sprint(n), now)
	}
	if len(early) != maxEarlyCancels || early.has("0", now) || !early.has("1", now.Add(10*time.Minute)) || early.has("1", now.Add(10*time.Minute+1)) {
		t.Errorf("%d are kept, from %+v on", len(early), early[0])
	}
}

func TestExcerpt(t *testing.T) {
	for text, want := range map[string]string{"abcd": "abcd", "abcde": "abc…", "ab cde": "ab…", "🙂🙂": "🙂🙂", "🙂🙂a": "🙂…", "日本語です": "日本語…"} {
		if got := excerpt(text, 4); got != want {
			t.Errorf("%q gives %q, not %q", text, got, want)
		}
	}
}

func TestAKeyNeedsNoScheme(t *testing.T) {
	r := newRig(t, 1<<30)
	for header, want := range map[string]int{r.app.Key: http.StatusOK, "bearer " + r.app.Key: http.StatusOK, "Basic " + r.app.Key: http.StatusUnauthorized} {
		request := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(`{"method":"agent.list"}`))
		request.Header.Set("Authorization", header)
		reply := httptest.NewRecorder()
		if r.ServeHTTP(reply, request); reply.Code != want {
			t.Errorf("%.7s… gave %d %s", header, reply.Code, reply.Body)
		}
	}
}

func TestAnOddLimitIsRoundedDownOrAbsent(t *testing.T) {
	r := newRig(t, 1<<30)
	agent := r.newAgent()
	for _, text := range []string{"a", "b", "c"} {
		must.Have(r.turn(agent, text, nil))
	}
	for limit, want := range map[string]int{`2`: 2, `"2"`: 2, `2.9`: 2, `"1.5"`: 1, `1e99`: 3, `0`: 3, `0.5`: 3, `-1`: 3, `"x"`: 3, `"NaN"`: 3, `null`: 3, `true`: 3, `[1]`: 3} {
		response, err := r.app.Post(t.Context(), strings.NewReader(fmt.Sprintf(`{"method":"agent.history","params":{"agentId":%q,"limit":%s}}`, agent, limit)))
		must.Pass(t, err)
		page, err := remote.ReadResult(response)
		response.Body.Close()
		if err != nil || len(page.Events) != want {
			t.Errorf("the limit %s gave %d events (%v)", limit, len(page.Events), err)
		}
	}
}

func TestATurnIDIsForOneMessage(t *testing.T) {
	r := newRig(t, 1<<30)
	first := remote.Params{AgentID: r.newAgent(), TurnID: "t", Message: remote.Message{Text: "one"}}
	must.Have(r.app.Turn(t.Context(), first))
	for _, message := range []remote.Message{{Text: "two"}, {Text: "one", Attachments: []remote.Attachment{{Data: []byte("x")}}}} {
		other := first
		other.Message = message
		if events, err := r.app.Turn(t.Context(), other); remote.Code(err) != invalidRequest {
			t.Errorf("%+v gave %s (%v)", message, events.Kinds(), err)
		}
	}
	if events, err := r.app.Turn(t.Context(), first); err != nil || events.Last(turnCompleted).Kind == "" {
		t.Errorf("a retry gave %s (%v)", events.Kinds(), err)
	}
}
