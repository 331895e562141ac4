package model

import (
	"encoding/json"
	"fmt"
	"net/http"
)

func readMessages(_ *http.Request, body []byte) (Request, bool, error) {
	var in struct {
		Model    string
		Stream   bool
		System   content
		Tools    []struct{ Name string }
		Messages []struct {
			Role    Role
			Content content
		}
	}
	err := json.Unmarshal(body, &in)
	request := Request{API: Messages, Model: in.Model, System: in.System.item(System).Text}
	for _, tool := range in.Tools {
		request.Tools = append(request.Tools, tool.Name)
	}
	for _, message := range in.Messages {
		request.addContent(message.Role, message.Content)
	}
	return request, in.Stream, err
}

func writeMessages(s *stream, reply Reply) {
	blocks := []json.RawMessage{}
	message := func(stop string, output int) string {
		return fmt.Sprintf(`{"id":%s,"type":"message","role":"assistant","model":%s,"content":%s,"stop_reason":%s,"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":0,"output_tokens":%d}}`,
			s.id("msg", 0), marshal(s.request.Model), marshal(blocks), stop, reply.Usage.Input, reply.Usage.Cached, output)
	}
	begin := func(empty string) {
		s.typed("content_block_start", fmt.Sprintf(`"index":%d,"content_block":%s`, len(blocks), empty))
	}
	delta := func(kind, field string, value json.RawMessage) {
		s.typed("content_block_delta", fmt.Sprintf(`"index":%d,"delta":{"type":"%s_delta","%s":%s}`, len(blocks), kind, field, value))
	}
	end := func(whole string) {
		s.typed("content_block_stop", fmt.Sprintf(`"index":%d`, len(blocks)))
		blocks = append(blocks, json.RawMessage(whole))
	}

	s.typed("message_start", `"message":`+message("null", 0))
	if reply.Thinking != "" {
		begin(`{"type":"thinking","thinking":"","signature":""}`)
		delta("thinking", "thinking", marshal(reply.Thinking))
		delta("signature", "signature", marshal("c2ln"))
		end(fmt.Sprintf(`{"type":"thinking","thinking":%s,"signature":"c2ln"}`, marshal(reply.Thinking)))
	}
	if reply.Text != "" {
		begin(`{"type":"text","text":""}`)
		s.deltas(reply, func(text json.RawMessage) { delta("text", "text", text) })
		end(fmt.Sprintf(`{"type":"text","text":%s}`, marshal(reply.Text)))
	}
	stop := `"end_turn"`
	for i, call := range reply.Calls {
		stop = `"tool_use"`
		head := fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":`, s.id("toolu", i), marshal(call.Name))
		begin(head + "{}}")
		delta("input_json", "partial_json", marshal(call.Input))
		end(head + call.Input + "}")
	}
	s.typed("message_delta", fmt.Sprintf(`"delta":{"stop_reason":%s},"usage":{"output_tokens":%d}`, stop, reply.Usage.Output))
	s.event("message_stop", `{"type":"message_stop"}`)
	s.whole(message(stop, reply.Usage.Output))
}
