package manual

import (
	"slices"
	"strings"

	"supercode/scripts/lab/model"
)

// What the Team's lead gives its workers, and answers in the end.
const (
	ParserTask = "Make the parser accept empty input."
	DocsTask   = "Document empty input."
	merged     = "Both branches are merged."
)

// Team is the lead and the two workers of the quick start and the guides.
type Team struct {
	// Task is what the lead is told, or a part of that.
	Task       string
	Unattended bool
	// Hold, if set, keeps the workers at their first step until it is closed.
	Hold <-chan struct{}
}

// Play is the model of all three.
func (team Team) Play(r model.Request) model.Reply {
	did := func(command string) bool {
		return slices.ContainsFunc(r.Of(model.ToolCall), func(call model.Item) bool { return strings.Contains(call.Text, command) })
	}
	spawn := func(name, task, harness string) model.Reply {
		return model.Reply{MCP: model.Tool("spawn_agent", model.Spawn{Name: name, Task: task, Harness: harness, Worktree: true, Unattended: team.Unattended})}
	}
	switch lead := r.Has(team.Task); {
	case r.Side:
		return model.Reply{}
	case !lead && did("echo"):
		return model.Reply{Text: "Done."}
	case !lead && r.Has(ParserTask):
		return model.Reply{Shell: "echo 'package parser' > parser.go", Hold: team.Hold}
	case !lead:
		return model.Reply{Shell: "echo 'Empty input is fine.' > NOTES.md", Hold: team.Hold}
	case !did(ParserTask):
		return spawn("parser", ParserTask, "codex")
	case !did(DocsTask):
		return spawn("docs", DocsTask, "")
	case r.Count("The work is on branch") < 2:
		return model.Reply{Text: "The workers are at it."}
	case !did("git merge"):
		return model.Reply{Shell: "git merge -q --no-edit supercode/parser supercode/docs"}
	}
	return model.Reply{Text: merged}
}
