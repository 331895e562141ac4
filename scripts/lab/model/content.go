package model

import (
	"encoding/json"
	"strings"
)

// block is a content block of the Anthropic and OpenAI APIs.
type block struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content content         `json:"content"`
}

// content is a list of blocks, for which a string may stand.
type content []block

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]block)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

// item joins the blocks into one Item.
func (c content) item(role Role) Item {
	item := Item{Role: role}
	var texts []string
	for _, block := range c {
		if strings.Contains(block.Type, "image") {
			item.Images++
		} else {
			texts = append(texts, block.Text)
		}
	}
	item.Text = strings.Join(texts, "\n")
	return item
}

func (r *Request) addContent(role Role, blocks content) {
	if role == "developer" {
		role = System
	}
	for _, block := range blocks {
		switch {
		case block.Type == "tool_use":
			r.add(ToolCall, block.Name+" "+string(block.Input))
		case block.Type == "tool_result":
			r.Items = append(r.Items, block.Content.item(Result))
		case strings.Contains(block.Type, "image"):
			r.addImage(role)
		case block.Text != "":
			r.add(role, block.Text)
		}
	}
}
