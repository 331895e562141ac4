package provider

import (
	"context"
	"strings"

	"supercode/bus"
	"supercode/handlers/api/turns"
)

type sendParams struct {
	AgentID string  `json:"agentId"`
	TurnID  string  `json:"turnId"`
	Message message `json:"message"`
	Resume  bool    `json:"resume"`
}

type message struct {
	Text        string `json:"text"`
	Attachments []struct {
		Data string `json:"data"`
	} `json:"attachments,omitempty"`
}

func (m message) digest() string { return digest(string(encode(m))) }

// imageURLs gives the attachments as data URLs. Their bytes say what they are.
func (m message) imageURLs() (urls []string) {
	for _, attached := range m.Attachments {
		if strings.HasPrefix(attached.Data, "data:") {
			urls = append(urls, attached.Data)
		} else {
			urls = append(urls, "data:;base64,"+attached.Data)
		}
	}
	return urls
}

func checkTurnID(id string) error {
	if strings.TrimSpace(id) == "" {
		return faultf(invalidRequest, "turnId is missing; make up a new one for each turn")
	}
	return bus.CheckLine("turnId", id, bus.MaxKey)
}

func (p sendParams) check() error {
	switch err := checkTurnID(p.TurnID); {
	case err != nil:
		return err
	case strings.TrimSpace(p.Message.Text) == "" && len(p.Message.Attachments) == 0:
		return faultf(invalidRequest, "message.text is empty; write something to the agent")
	case len(p.Message.Text) > bus.MaxBody:
		return faultf(invalidRequest, "message.text is over the limit of 1 MiB; send it in parts")
	case p.Resume && len(p.Message.Attachments) > 0:
		return faultf(invalidRequest, "an answer cannot carry attachments; answer in words, and attach them to the next turn")
	}
	return nil
}

func (c *call) send(ctx context.Context, p sendParams) error {
	if err := p.check(); err != nil {
		return err
	}
	agent, err := c.tenant.agent(p.AgentID)
	if err != nil {
		return err
	}
	var t *turn
	if p.Resume {
		t, err = c.tenant.find(p.TurnID)
	} else {
		t, err = c.tenant.begin(p.TurnID, agent, p.Message)
	}
	switch {
	case err != nil:
		return err
	case t == nil:
		return faultf(notFound, "there is no turn %q to resume; send it without resume to start one", p.TurnID)
	case t.Mailbox != agent.ID:
		return faultf(invalidRequest, "the turnId %q was used for another agent; make up a new one for each turn", p.TurnID)
	case !p.Resume && t.Digest != "" && t.Digest != p.Message.digest():
		return faultf(invalidRequest, "the turnId %q was used for another message; make up a new one for each turn, or set resume to answer a prompt", p.TurnID)
	}
	// The stream's headers say that the turn is accepted, and so wait until the log has its input.
	if err := t.submitted.await(ctx); err != nil {
		return err
	}
	s := &stream{call: c, turn: t, track: turns.Tracker{Input: t.Input}, position: t.After}
	if p.Resume {
		asked, err := t.answer(p.Message.Text)
		if err != nil {
			return err
		}
		s.track.Turn, s.position, s.started = asked.Turn, asked.Seq, true
	}
	s.serve(ctx)
	return nil
}
