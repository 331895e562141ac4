package faults

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// sample is a home's log, as the product wrote it with real harnesses, a link, a
// provider's tenant, a relay and a launch. It must never change: a new format gets a new one.
const sample = "testdata/format1"

// sampleAnswers asks what the sample was asked by the daemon that wrote it.
func sampleAnswers(t *testing.T, w *world.World) map[string]json.RawMessage {
	t.Helper()
	got := map[string]json.RawMessage{}
	ask := func(command string) json.RawMessage {
		got[command] = world.MustJSON[json.RawMessage](t, w, strings.Fields(command)...)
		return got[command]
	}
	var peers []bus.Peer
	must.Pass(t, json.Unmarshal(ask("agent list"), &peers))
	for _, p := range peers {
		if p.Name == "worker" {
			launch, err := client.Call(world.Context(t), dial(t, w), bus.LaunchAgent, bus.LaunchQuery{Locator: bus.Locator{Harness: p.Harness, SessionID: p.SessionID}})
			must.Pass(t, err)
			got["launch"], err = json.Marshal(launch)
			must.Pass(t, err)
		}
	}
	var mail []bus.Message
	must.Pass(t, json.Unmarshal(ask("message inbox --as reviewer --all --peek"), &mail))
	for _, m := range mail {
		ask("message thread " + m.ID)
		ask("message show " + m.Thread)
	}
	tenant := world.MustJSON[struct{ URL, Key string }](t, w, "provider", "key", "create", "tenant", "--agent", "worker")
	got["history"] = post(t, tenant.URL, tenant.Key, `{"method": "agent.history", "params": {"agentId": "worker"}}`)
	return got
}

func post(t *testing.T, url, key, body string) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(world.Context(t), http.MethodPost, url, strings.NewReader(body))
	must.Pass(t, err)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	must.Pass(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must.Pass(t, err)
	return text
}

// wantKept wants each value of want in got. A later release may add fields, and word a reason otherwise.
func wantKept(t *testing.T, path string, got, want json.RawMessage) {
	var gotFields, wantFields map[string]json.RawMessage
	var gotItems, wantItems []json.RawMessage
	switch {
	case want[0] == '{' && json.Unmarshal(want, &wantFields) == nil && json.Unmarshal(got, &gotFields) == nil:
		delete(wantFields, "reason")
		for name, value := range wantFields {
			wantKept(t, path+"/"+name, gotFields[name], value)
		}
	case want[0] == '[' && json.Unmarshal(want, &wantItems) == nil && json.Unmarshal(got, &gotItems) == nil && len(gotItems) == len(wantItems):
		for i, item := range wantItems {
			wantKept(t, fmt.Sprint(path, "/", i), gotItems[i], item)
		}
	case string(got) != string(want):
		t.Errorf("%s is %s, want %s", path, got, want)
	}
}

func TestAStoreOfFormatOneGivesItsAnswers(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	must.Pass(t, w.State.Make())
	must.Pass(t, os.CopyFS(string(w.State), os.DirFS(sample+"/home")))
	want, err := os.ReadFile(sample + "/answers.json")
	must.Pass(t, err)
	got, err := bus.Encode(sampleAnswers(t, w))
	must.Pass(t, err)
	wantKept(t, "", got, want)
}
