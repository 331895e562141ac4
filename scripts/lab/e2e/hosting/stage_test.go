// Package hosting proves, from the scripted model's record, what becomes of mail for hosted agents.
package hosting

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// stage is a world with hosted agents in it.
type stage struct{ *world.World }

func newStage(t *testing.T, harnesses ...string) *stage {
	return &stage{world.ForTest(t, harnesses...)}
}

func (s *stage) send(t *testing.T, to, text string, flags ...string) bus.Progress {
	t.Helper()
	return world.MustJSON[bus.Progress](t, s.World, append([]string{"message", "send", to, text}, flags...)...)
}

func (s *stage) show(t *testing.T, id string) bus.Report {
	t.Helper()
	return world.MustJSON[bus.Report](t, s.World, "message", "show", id)
}

// conversation gives all that an agent's model is shown at its next turn.
func (s *stage) conversation(t *testing.T, name string) model.Items {
	t.Helper()
	s.Rests(t, name)
	probe := model.Token()
	s.send(t, name, probe)
	defer s.Rests(t, name)
	return s.Shown(t, probe).Items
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

func mcp(tool string, input model.Mail) model.Reply {
	return model.Reply{MCP: model.Tool(tool, input)}
}
