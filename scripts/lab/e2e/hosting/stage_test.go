// Package hosting proves, from the scripted model's record, what becomes of mail for hosted agents.
package hosting

import (
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// stage is a world whose model acts on the tokens in what it is told.
type stage struct {
	*world.World
	mu   sync.Mutex
	cues map[string]func(model.Request) model.Reply
}

func newStage(t *testing.T, harnesses ...string) *stage {
	s := &stage{World: world.ForTest(t, harnesses...), cues: map[string]func(model.Request) model.Reply{}}
	s.Model.Script(s.script)
	return s
}

// script plays the cue of the last token that the request brings.
func (s *stage) script(r model.Request) model.Reply {
	fresh := r.Fresh().Text()
	s.mu.Lock()
	var play func(model.Request) model.Reply
	latest := -1
	for token, cue := range s.cues {
		if at := strings.LastIndex(fresh, token); at > latest && !r.Side {
			play, latest = cue, at
		}
	}
	s.mu.Unlock()
	if play == nil {
		return model.Reply{}
	}
	return play(r)
}

// cue gives a token to which the model answers with reply.
func (s *stage) cue(reply model.Reply) string {
	return s.cueFunc(func(model.Request) model.Reply { return reply })
}

func (s *stage) cueFunc(play func(model.Request) model.Reply) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := model.Token()
	s.cues[text] = play
	return text
}

// told waits for the first request that holds text.
func (s *stage) told(t *testing.T, text string) model.Request {
	t.Helper()
	r, err := s.Model.Wait(world.Context(t), func(r model.Request) bool { return !r.Side && r.Has(text) })
	if err != nil {
		t.Fatalf("the model was never told %q: %v", text, err)
	}
	return r
}

func (s *stage) neverTold(t *testing.T, text string) {
	t.Helper()
	if slices.ContainsFunc(s.Model.Requests(), func(r model.Request) bool { return r.Has(text) }) {
		t.Fatalf("the model was told %q", text)
	}
}

func (s *stage) send(t *testing.T, to, text string, flags ...string) bus.Progress {
	t.Helper()
	return world.MustJSON[bus.Progress](t, s.World, append([]string{"message", "send", to, text}, flags...)...)
}

// ask sends a question and gives its id.
func (s *stage) ask(t *testing.T, to, text string) string {
	t.Helper()
	sent, err := world.Decode[bus.Progress](s.Run("message", "ask", to, text, "--no-wait", "--json"))
	if err != nil || sent.ID == "" {
		t.Fatalf("ask gave %+v: %v", sent, err)
	}
	return sent.ID
}

func (s *stage) show(t *testing.T, id string) bus.Report {
	t.Helper()
	return world.MustJSON[bus.Report](t, s.World, "message", "show", id)
}

func (s *stage) state(t *testing.T, name string, want bus.Activity) bus.Peer {
	t.Helper()
	return world.MustUntil(t, s.World, bus.FindPeer, bus.Target{Name: name}, func(p bus.Peer) bool { return p.State == want })
}

// rest waits until an agent has dealt with all its mail.
func (s *stage) rest(t *testing.T, name string) bus.Peer {
	t.Helper()
	return world.MustUntil(t, s.World, bus.FindPeer, bus.Target{Name: name}, func(p bus.Peer) bool { return p.State == bus.Idle && p.Unread == 0 })
}

// conversation gives all that an agent's model is shown at its next turn.
func (s *stage) conversation(t *testing.T, name string) model.Items {
	t.Helper()
	s.rest(t, name)
	probe := model.Token()
	s.send(t, name, probe)
	defer s.rest(t, name)
	return s.told(t, probe).Items
}

// inOrderOnce checks that each text is in the conversation once, and in this order.
func inOrderOnce(t *testing.T, conversation model.Items, texts ...string) {
	t.Helper()
	var told []string
	for _, item := range conversation {
		if item.Role != model.Assistant && item.Role != model.ToolCall {
			told = append(told, item.Text)
		}
	}
	all, at := strings.Join(told, "\n"), -1
	for _, text := range texts {
		if n := strings.Count(all, text); n != 1 {
			t.Fatalf("%q is in the conversation %d times:\n%s", text, n, all[max(0, len(all)-4000):])
		}
		if strings.Index(all, text) < at {
			t.Fatalf("%q is out of order:\n%s", text, all[max(0, len(all)-4000):])
		}
		at = strings.Index(all, text)
	}
}

// slowTool is a shell command that runs until it is let go.
type slowTool struct{ fifo string }

func (s *stage) slowTool(t *testing.T) slowTool {
	tool := slowTool{s.Workspace + "/" + model.Token()}
	if err := syscall.Mkfifo(tool.fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	return tool
}

func (c slowTool) reply() model.Reply { return model.Reply{Shell: "cat " + c.fifo} }

// running waits until the command runs. Closing the file lets it end.
func (c slowTool) running(t *testing.T) *os.File {
	t.Helper()
	opened := make(chan *os.File, 1)
	go func() {
		file, _ := os.OpenFile(c.fifo, os.O_WRONLY, 0)
		opened <- file
	}()
	select {
	case file := <-opened:
		t.Cleanup(func() { _ = file.Close() })
		return file
	case <-world.Context(t).Done():
		t.Fatal("the tool never ran")
		return nil
	}
}

// ended fails if the command still reads its pipe.
func ended(t *testing.T, tool *os.File) {
	t.Helper()
	if _, err := tool.WriteString("x"); err == nil {
		t.Error("the tool is still running")
	}
}

func (s *stage) dial(t *testing.T) *client.Client {
	t.Helper()
	c, err := client.Dial(s.State)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// The inputs of the MCP tools.
type (
	sendInput struct {
		To      string `json:"to,omitempty"`
		ReplyTo string `json:"reply_to,omitempty"`
		Message string `json:"message"`
	}
	askInput struct {
		To      string `json:"to"`
		Message string `json:"message"`
	}
)

func mcp[Input any](tool string, input Input) model.Reply {
	return model.Reply{MCP: model.Tool(tool, input)}
}
