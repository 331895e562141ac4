package model

import (
	"strings"
	"sync"
)

// Part is how the model answers a request.
type Part func(Request) Reply

// Cues is the script of a Server that has been given no other: it answers the words that it was prepared for.
type Cues struct {
	mu    sync.Mutex
	parts map[string]Part
	// following is what the last cue has left for its later steps.
	following []Reply
}

// Play plays the part of the last cue among the request's Fresh items. With none,
// it gives the next reply that an earlier cue has left, or "ok". A side request gets "ok".
func (c *Cues) Play(r Request) (reply Reply) {
	if r.Side {
		return reply
	}
	fresh, latest := r.Fresh().Text(), -1
	var part Part
	c.mu.Lock()
	for text, candidate := range c.parts {
		if at := strings.LastIndex(fresh, text); at > latest {
			part, latest = candidate, at
		}
	}
	if part == nil && len(c.following) > 0 {
		reply, c.following = c.following[0], c.following[1:]
	} else {
		c.following = nil
	}
	c.mu.Unlock()
	if part == nil {
		return reply
	}
	return part(r)
}

// OnFunc has the model play part whenever it is told text.
func (c *Cues) OnFunc(text string, part Part) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.parts == nil {
		c.parts = map[string]Part{}
	}
	c.parts[text] = part
}

// On has the model answer text with those replies, one a step. More than one suits only a single conversation.
func (c *Cues) On(text string, replies ...Reply) {
	c.OnFunc(text, func(Request) Reply {
		if len(replies) == 0 {
			return Reply{}
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.following = replies[1:]
		return replies[0]
	})
}

// Forget undoes On.
func (c *Cues) Forget(text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.parts, text)
}

// Cue is On for a new Token, which it gives.
func (c *Cues) Cue(replies ...Reply) string {
	text := Token()
	c.On(text, replies...)
	return text
}

// CueFunc is OnFunc for a new Token, which it gives.
func (c *Cues) CueFunc(part Part) string {
	text := Token()
	c.OnFunc(text, part)
	return text
}

// CueOnce is CueFunc for a part that is played only the first time.
func (c *Cues) CueOnce(part Part) string {
	text := Token()
	c.OnFunc(text, func(r Request) Reply {
		c.Forget(text)
		return part(r)
	})
	return text
}

// When is a script that gives reply when the model is told cue, other than by a tool, and "ok" otherwise.
func When(cue string, reply Reply) Part {
	return func(r Request) Reply {
		if Told(cue)(r) && !r.AfterTool() {
			return reply
		}
		return Reply{}
	}
}
