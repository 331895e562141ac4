package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type geminiContent struct {
	Role  string
	Parts []struct {
		Text         string
		Thought      bool
		InlineData   *struct{}
		FunctionCall *struct {
			Name string
			Args json.RawMessage
		}
		FunctionResponse *struct {
			Response struct{ Output, Error string }
		}
	}
}

func readGemini(r *http.Request, body []byte) (Request, bool, error) {
	var in struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct{ FunctionDeclarations []struct{ Name string } }
	}
	err := json.Unmarshal(body, &in)
	name, method, _ := strings.Cut(r.PathValue("call"), ":")
	request := Request{API: Gemini, Model: name}
	for _, part := range in.SystemInstruction.Parts {
		request.System += part.Text
	}
	for _, tool := range in.Tools {
		for _, function := range tool.FunctionDeclarations {
			request.Tools = append(request.Tools, function.Name)
		}
	}
	for _, message := range in.Contents {
		role := User
		if message.Role == "model" {
			role = Assistant
		}
		for _, part := range message.Parts {
			switch {
			case part.FunctionCall != nil:
				request.add(ToolCall, part.FunctionCall.Name+" "+string(part.FunctionCall.Args))
			case part.FunctionResponse != nil:
				request.add(Result, part.FunctionResponse.Response.Output+part.FunctionResponse.Response.Error)
			case part.InlineData != nil:
				request.addImage(role)
			case !part.Thought:
				request.add(role, part.Text)
			}
		}
	}
	return request, method == "streamGenerateContent", err
}

func writeGemini(s *stream, reply Reply) {
	const head = `{"candidates":[{"index":0,"content":{"role":"model","parts":`
	var parts []json.RawMessage
	send := func(part string) {
		parts = append(parts, json.RawMessage(part))
		s.event("", head+"["+part+"]}}]}")
	}

	if reply.Thinking != "" {
		send(fmt.Sprintf(`{"text":%s,"thought":true}`, marshal(reply.Thinking)))
	}
	s.deltas(reply, func(text json.RawMessage) { send(fmt.Sprintf(`{"text":%s}`, text)) })
	for i, call := range reply.Calls {
		send(fmt.Sprintf(`{"functionCall":{"id":%s,"name":%s,"args":%s}}`, s.id("call", i), marshal(call.Name), call.Input))
	}
	input := reply.Usage.Input + reply.Usage.Cached
	tail := fmt.Sprintf(`},"finishReason":%q}],"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`,
		cmp.Or(reply.Finish, "STOP"), input, reply.Usage.Cached, reply.Usage.Output, input+reply.Usage.Output)
	s.event("", head+`[{"text":""}]`+tail)
	s.whole(head + string(marshal(parts)) + tail)
}
