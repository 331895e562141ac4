package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"supercode/scripts/lab/model"
)

const (
	teamTask   = "Split the empty-input fix between two workers, then merge."
	parserTask = "Make the parser accept empty input."
	docsTask   = "Document empty input."
	merged     = "Both branches are merged."
)

// playTeam plays the lead and its two workers.
func playTeam(r model.Request) model.Reply {
	did := func(command string) bool {
		return slices.ContainsFunc(r.Of(model.ToolCall), func(call model.Item) bool { return strings.Contains(call.Text, command) })
	}
	switch {
	case !r.Has(teamTask) && r.AfterTool():
		return model.Reply{Text: "Done."}
	case !r.Has(teamTask) && r.Has(parserTask):
		return model.Reply{Shell: "echo 'package parser' > parser.go"}
	case !r.Has(teamTask):
		return model.Reply{Shell: "echo 'Empty input is fine.' > NOTES.md"}
	case !did(parserTask):
		return model.Reply{MCP: model.Tool("spawn_agent", model.Spawn{Name: "parser", Task: parserTask, Harness: "codex", Worktree: true})}
	case !did(docsTask):
		return model.Reply{MCP: model.Tool("spawn_agent", model.Spawn{Name: "docs", Task: docsTask, Worktree: true})}
	case r.Count("The work is on branch") < 2:
		return model.Reply{Text: "The workers are at it."}
	case !did("git merge"):
		return model.Reply{Shell: "git merge -q --no-edit supercode/parser supercode/docs"}
	}
	return model.Reply{Text: merged}
}

func (d demo) team(ctx context.Context) error {
	fmt.Println("\n# A Claude Code lead spawns a Codex and a Claude Code, each in its own worktree, and merges their work.")
	if err := d.InitRepository(); err != nil {
		return err
	}
	for _, command := range [][]string{{"agent", "spawn", "lead", teamTask, "--harness", "claude-code", "--wait"}, {"who"}} {
		if _, err := d.show(command...); err != nil {
			return err
		}
	}
	log, err := d.Git(ctx, d.Workspace, "log", "--format=%s", "--no-merges")
	fmt.Printf("$ git log --format=%%s --no-merges\n%s\n", log)
	if err != nil || !strings.Contains(log, "parser: "+parserTask) || !strings.Contains(log, "docs: "+docsTask) {
		return errors.Join(errors.New("the workers' commits were not merged"), err)
	}
	return nil
}
