package model

import (
	"slices"
	"strings"
	"time"
)

// API is the protocol in which a request came.
type API string

// The protocols. In the lab, Claude Code speaks Messages, Codex Responses, and pi and OpenCode Chat.
const (
	Messages  API = "messages"
	Responses API = "responses"
	Chat      API = "chat"
	Gemini    API = "gemini"
)

// Role says where an Item came from.
type Role string

// The roles.
const (
	User      Role = "user"
	System    Role = "system" // system and developer messages within the conversation
	Assistant Role = "assistant"
	ToolCall  Role = "tool_call" // Text is the tool's name, a space, and its input
	Result    Role = "tool_result"
)

// Item is one piece of a conversation. Each content block is an Item of its own.
type Item struct {
	Role   Role
	Text   string
	Images int
}

func (i Item) fromModel() bool { return i.Role == Assistant || i.Role == ToolCall }

// Items is a stretch of conversation, oldest first. It is shared, and must not be changed.
type Items []Item

// Count gives how often text occurs in what the model was told, leaving out what it said itself.
func (items Items) Count(text string) int {
	n := 0
	for _, item := range items {
		if !item.fromModel() {
			n += strings.Count(item.Text, text)
		}
	}
	return n
}

// Has reports whether Count is above zero.
func (items Items) Has(text string) bool { return items.Count(text) > 0 }

// Of gives the items of one role.
func (items Items) Of(role Role) Items {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return item.Role != role })
}

// Fresh gives the items since the model last spoke or called a tool.
func (items Items) Fresh() Items {
	start := len(items)
	for start > 0 && !items[start-1].fromModel() {
		start--
	}
	return items[start:]
}

// Text joins the items' texts, a line each.
func (items Items) Text() string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.Text
	}
	return strings.Join(texts, "\n")
}

// Images counts the attached images.
func (items Items) Images() int {
	n := 0
	for _, item := range items {
		n += item.Images
	}
	return n
}

// Request is one call of the model.
type Request struct {
	Seq   int // its index in Server.Requests
	At    time.Time
	API   API
	Key   string
	Model string
	// Session is the harness's session id, where it sends one (Claude Code and Codex).
	Session string
	System  string
	Items
	// Tools names the tools on offer. A Responses namespace gives NAMESPACE.NAME.
	Tools []string
	// Side is true of a request that is no step of a turn: a title, a summary, a compaction.
	Side bool
	// Compaction is true of a side request for a summary to replace the conversation.
	Compaction bool
	// Refused is true of a request that came during a standing Outage, so that no model read it.
	Refused bool
}

// AfterTool reports whether the request brings the result of a tool call.
func (r Request) AfterTool() bool { return len(r.Fresh().Of(Result)) > 0 }

func (r *Request) add(role Role, text string) {
	r.Items = append(r.Items, Item{Role: role, Text: text})
}

func (r *Request) addImage(role Role) { r.Items = append(r.Items, Item{Role: role, Images: 1}) }

// classify tells side requests by their lack of tools, and compactions by the harnesses' own wording.
func (r *Request) classify() {
	fresh := r.Fresh()
	r.Compaction = fresh.Has("create a detailed summary of the conversation") ||
		fresh.Has("CONTEXT CHECKPOINT COMPACTION") ||
		strings.Contains(r.System, "context summarization assistant") ||
		strings.Contains(r.System, "<state_snapshot>")
	r.Side = r.Compaction || len(r.Tools) == 0 || fresh.Has("Generate a concise, single-line task title")
}
