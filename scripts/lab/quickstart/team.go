package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"supercode/scripts/lab/manual"
)

const teamTask = "Split the empty-input fix between two workers, then merge."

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
	if err != nil || !strings.Contains(log, "parser: "+manual.ParserTask) || !strings.Contains(log, "docs: "+manual.DocsTask) {
		return errors.Join(errors.New("the workers' commits were not merged"), err)
	}
	return nil
}
