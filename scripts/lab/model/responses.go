package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
)

type responsesTool struct {
	Type, Name string
	Tools      []responsesTool // of a namespace
}

func readResponses(_ *http.Request, body []byte) (Request, bool, error) {
	var in struct {
		Model, Instructions string
		Stream              bool
		Tools               []responsesTool
		Input               []struct {
			Type, Name, Input string
			Arguments         json.RawMessage
			Role              Role
			Content, Output   content
			Tools             []responsesTool
		}
	}
	err := json.Unmarshal(body, &in)
	request := Request{API: Responses, Model: in.Model, System: in.Instructions}
	for _, item := range in.Input {
		if item.Type == "additional_tools" {
			in.Tools = append(in.Tools, item.Tools...)
		}
	}
	for _, tool := range in.Tools {
		for _, member := range tool.Tools {
			request.Tools = append(request.Tools, tool.Name+"."+member.Name)
		}
		if len(tool.Tools) == 0 {
			request.Tools = append(request.Tools, cmp.Or(tool.Name, tool.Type))
		}
	}
	for _, item := range in.Input {
		switch item.Type {
		case "message", "":
			request.addContent(item.Role, item.Content)
		case "agent_message": // between an agent and its subagent
			request.addContent(User, item.Content)
		case "function_call", "custom_tool_call":
			if json.Unmarshal(item.Arguments, &item.Input) != nil {
				item.Input += string(item.Arguments)
			}
			request.add(ToolCall, item.Name+" "+item.Input)
		case "function_call_output", "custom_tool_call_output":
			request.Items = append(request.Items, item.Output.item(Result))
		}
	}
	// Codex gives its instructions as the first message.
	if request.System == "" && len(request.Items) > 0 && request.Items[0].Role == System {
		request.System, request.Items = request.Items[0].Text, request.Items[1:]
	}
	return request, in.Stream, err
}

func writeResponses(s *stream, reply Reply) {
	items := []json.RawMessage{}
	item := func(event, item string) {
		s.typed("response.output_item."+event, fmt.Sprintf(`"output_index":%d,"item":%s`, len(items), item))
		if event == "done" {
			items = append(items, json.RawMessage(item))
		}
	}

	s.typed("response.created", fmt.Sprintf(`"response":{"id":%s}`, s.id("resp", 0)))
	if reply.Thinking != "" {
		id, text := s.id("rs", 0), marshal(reply.Thinking)
		item("added", fmt.Sprintf(`{"type":"reasoning","id":%s,"summary":[]}`, id))
		s.typed("response.reasoning_summary_text.delta", fmt.Sprintf(`"item_id":%s,"summary_index":0,"delta":%s`, id, text))
		item("done", fmt.Sprintf(`{"type":"reasoning","id":%s,"summary":[{"type":"summary_text","text":%s}]}`, id, text))
	}
	for i, text := range reply.Partial {
		item("done", fmt.Sprintf(`{"type":"message","id":%s,"role":"assistant","phase":"partial_answer","content":[{"type":"output_text","text":%s}]}`, s.id("msg", i+1), marshal(text)))
	}
	if reply.Text != "" {
		id := s.id("msg", 0)
		head := fmt.Sprintf(`{"type":"message","id":%s,"role":"assistant","content":`, id)
		item("added", head+"[]}")
		s.deltas(reply, func(text json.RawMessage) {
			s.typed("response.output_text.delta", fmt.Sprintf(`"item_id":%s,"content_index":0,"delta":%s`, id, text))
		})
		item("done", head+fmt.Sprintf(`[{"type":"output_text","text":%s}]}`, marshal(reply.Text)))
	}
	for i, call := range reply.Calls {
		if call.script != "" {
			item("done", fmt.Sprintf(`{"type":"custom_tool_call","call_id":%s,"name":%s,"input":%s}`, s.id("call", i), marshal(call.Name), marshal(call.script)))
			continue
		}
		namespace := ""
		if call.Namespace != "" {
			namespace = fmt.Sprintf(`"namespace":%s,`, marshal(call.Namespace))
		}
		item("done", fmt.Sprintf(`{"type":"function_call","call_id":%s,%s"name":%s,"arguments":%s}`, s.id("call", i), namespace, marshal(call.Name), marshal(call.Input)))
	}
	input := reply.Usage.Input + reply.Usage.Cached
	response := fmt.Sprintf(`{"id":%s,"status":"completed","output":%s,"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		s.id("resp", 0), marshal(items), input, reply.Usage.Cached, reply.Usage.Output, input+reply.Usage.Output)
	s.typed("response.completed", `"response":`+response)
	s.whole(response)
}
