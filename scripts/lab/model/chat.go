package model

import (
	"encoding/json"
	"fmt"
	"net/http"
)

func readChat(_ *http.Request, body []byte) (Request, bool, error) {
	type tool struct {
		Function struct{ Name, Arguments string }
	}
	var in struct {
		Model    string
		Stream   bool
		Tools    []tool
		Messages []struct {
			Role    Role
			Content content
			Calls   []tool `json:"tool_calls"`
		}
	}
	err := json.Unmarshal(body, &in)
	request := Request{API: Chat, Model: in.Model}
	for _, tool := range in.Tools {
		request.Tools = append(request.Tools, tool.Function.Name)
	}
	for _, message := range in.Messages {
		switch {
		case len(request.Items) == 0 && (message.Role == System || message.Role == "developer"):
			request.System += message.Content.item(System).Text
		case message.Role == "tool":
			request.Items = append(request.Items, message.Content.item(Result))
		default:
			request.addContent(message.Role, message.Content)
		}
		for _, call := range message.Calls {
			request.add(ToolCall, call.Function.Name+" "+call.Function.Arguments)
		}
	}
	return request, in.Stream, err
}

func writeChat(s *stream, reply Reply) {
	completion := func(object, choice, usage string) string {
		return fmt.Sprintf(`{"id":%s,"object":"%s","created":%d,"model":%s,"choices":[{"index":0,%s}],"usage":%s}`,
			s.id("chatcmpl", 0), object, s.request.At.Unix(), marshal(s.request.Model), choice, usage)
	}
	delta := func(field string, value json.RawMessage) {
		s.event("", completion("chat.completion.chunk", fmt.Sprintf(`"delta":{"role":"assistant","%s":%s}`, field, value), "null"))
	}

	if reply.Thinking != "" {
		delta("reasoning_content", marshal(reply.Thinking))
	}
	s.deltas(reply, func(text json.RawMessage) { delta("content", text) })
	var calls []json.RawMessage
	for i, call := range reply.Calls {
		calls = append(calls, fmt.Appendf(nil, `{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":%s}}`, i, s.id("call", i), marshal(call.Name), marshal(call.Input)))
	}
	finish := `"finish_reason":"stop"`
	if len(calls) > 0 {
		finish = `"finish_reason":"tool_calls"`
		delta("tool_calls", marshal(calls))
	}
	input := reply.Usage.Input + reply.Usage.Cached
	usage := fmt.Sprintf(`{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d},"completion_tokens":%d,"total_tokens":%d}`, input, reply.Usage.Cached, reply.Usage.Output, input+reply.Usage.Output)
	s.event("", completion("chat.completion.chunk", `"delta":{},`+finish, usage))
	s.event("", "[DONE]")
	s.whole(completion("chat.completion", fmt.Sprintf(`"message":{"role":"assistant","content":%s,"tool_calls":%s},%s`, marshal(reply.Text), marshal(calls), finish), usage))
}
