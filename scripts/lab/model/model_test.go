package model

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// The harnesses' own tests cover the streamed forms.
func TestPlainReplies(t *testing.T) {
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	s.Script(func(r Request) Reply { return Reply{Deltas: []string{"re: " + r.Fresh().Text()}, Shell: "true"} })
	const turns = `[{"role":"user","content":"old"},{"role":"assistant","content":"ok"},{"role":"user","content":"new"}]`
	for path, body := range map[string]string{
		"/v1/messages?beta=true":           `{"model":"m","messages":` + turns + `}`,
		"/v1/chat/completions":             `{"model":"m","messages":` + turns + `}`,
		"/v1/responses":                    `{"model":"m","input":` + turns + `}`,
		"/v1beta/models/m:generateContent": `{"contents":[{"parts":[{"text":"old"}]},{"role":"model","parts":[{"text":"ok"}]},{"parts":[{"text":"new"}]}]}`,
	} {
		response, err := http.Post(s.URL+path, "application/json", strings.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		reply, err := io.ReadAll(response.Body)
		response.Body.Close()
		if err != nil || !json.Valid(reply) || !strings.Contains(string(reply), `"re: new"`) {
			t.Errorf("%s gave %s, %v", path, reply, err)
		}
		if got := s.Requests()[len(s.Requests())-1]; got.Model != "m" || got.Count("old") != 1 || got.Has("ok") || !got.Side {
			t.Errorf("%s was recorded as %+v", path, got)
		}
	}
}

func TestStandingOutage(t *testing.T) {
	s, err := Start()
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	post := func(path string) (status int, reply []byte) {
		response, err := http.Post(s.URL+path, "application/json", strings.NewReader("{}"))
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		reply, _ = io.ReadAll(response.Body)
		return response.StatusCode, reply
	}
	for _, path := range []string{"/v1/messages", "/v1/chat/completions", "/v1/responses", "/v1beta/models/m:generateContent"} {
		for outage, least := range map[Outage]int{UsageLimit(time.Hour): 429, Overload: 503, LostLogin: 401, FullContext: 400} {
			s.Refuse(outage)
			if status, reply := post(path); status < least || !json.Valid(reply) || !s.Requests()[len(s.Requests())-1].Refused {
				t.Errorf("%s gave %d %s for %s", path, status, reply, outage.Kind)
			}
		}
		s.Refuse(UsageLimit(-time.Minute))
		if status, reply := post(path); status != http.StatusOK {
			t.Errorf("after the reset, %s gave %d %s", path, status, reply)
		}
	}
}

func TestSharingChangesNoRecord(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		item := rapid.SampledFrom([]Item{{Text: "a"}, {Text: "b"}})
		sent := rapid.SliceOf(rapid.SliceOfN(item, 0, 5)).Draw(t, "conversations")
		var s store
		kept := make([]Request, len(sent))
		for i, items := range sent {
			kept[i].Items = slices.Clone(items)
			s.share(&kept[i])
		}
		for i, items := range sent {
			if !slices.Equal(items, kept[i].Items) {
				t.Fatalf("%v became %v", items, kept[i].Items)
			}
		}
	})
}
