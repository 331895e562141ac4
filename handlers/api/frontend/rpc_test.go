package frontend

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/bus/wire/jsonrpc"
)

// FuzzRPCBody checks that any body gets a well-formed answer, and that no response allows what it does not say to.
func FuzzRPCBody(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `[]`, `{"method":7}`, `{"id":{"a":[1e999]},"method":"frontend.v2.take_control","params":[]}`,
		`{"id":"\ud800","method":"frontend.lease","params":7}`,
		`{"id":1,"method":"respond","params":{"response":{"kind":"elicitation","request_id":1,"action":"accept","content":{"a":"b"}}}}`,
		`{"id":1,"method":"respond","params":{"response":{"kind":"elicitation","request_id":1,"action":"cancel","decision":"allow"}}}`,
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var m method
		var result json.RawMessage
		call, err := jsonrpc.ReadRequest(bytes.NewReader(body))
		if err == nil {
			m, err = findMethod(call.Method)
		}
		if err == nil {
			// Every method reads its params alike, and this one needs no runtime.
			m = offer(protocol.Respond, m.needs, func(_ *request, _ context.Context, p protocol.RespondParams) (protocol.Accepted, error) {
				verdict, err := verdictOn(bus.Approval{Kind: bus.Question}, p.Response)
				if err == nil && verdict.Decision != bus.Deny && p.Response.Action != protocol.Accept {
					t.Errorf("%+v became %+v", p.Response, verdict)
				}
				return protocol.Accepted{}, err
			})
			result, err = m.serve(nil, t.Context(), call.Params)
		}
		written := httptest.NewRecorder()
		if err != nil {
			(&Server{Options: Options{Stopping: t.Context()}}).refuse(written, call.ID, m.name, err)
		} else {
			jsonrpc.WriteResult(written, call.ID, result)
		}
		var read protocol.Answer
		if err := json.Unmarshal(written.Body.Bytes(), &read); err != nil || written.Code != http.StatusOK || (read.Error == nil) == (read.Result == nil) {
			t.Fatalf("the answer is %d %s (%v)", written.Code, written.Body, err)
		}
		if read.Error != nil && read.Error.Name != protocol.InvalidArgument && read.Error.Name != protocol.UnsupportedAction {
			t.Fatalf("a bad body gave %+v", read.Error)
		}
	})
}
