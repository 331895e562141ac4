package tools

import (
	"context"
	"errors"
	"fmt"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness"
)

type spawnInput struct {
	Name       string `json:"name"`
	Task       string `json:"task"`
	Harness    string `json:"harness,omitempty" jsonschema:"claude-code, codex, pi, opencode, gemini"`
	Model      string `json:"model,omitempty"`
	Worktree   bool   `json:"worktree,omitempty" jsonschema:"own branch, committed for you"`
	Unattended bool   `json:"unattended,omitempty" jsonschema:"no prompts"`
}

func spawnAgent(ctx context.Context, c call, in spawnInput) (string, error) {
	if err := bus.CheckBody(in.Task); err != nil {
		return "", err
	}
	self, err := client.Request(ctx, c.line, bus.FindPeer, bus.Target{})
	if err != nil {
		return "", err
	}
	spawn := bus.Spawn{Name: in.Name, Task: in.Task, Harness: in.Harness, Model: in.Model, Worktree: in.Worktree, Unattended: in.Unattended}
	// A hosted session has no user before it, and its requests go to `approvals` anyway.
	if self.Door != bus.RuntimeDoor {
		switch c.person {
		case personUnasked:
			spawn.Consent = bus.AskFirst
		case personAccepted:
			spawn.Consent = bus.ConsentGiven
		case personDeclined:
			return "", errors.New("your user declined, so nothing was spawned; spawn a worker that asks for permission, or do the work yourself")
		case personAbsent:
		}
	}
	spawned, err := c.line.Spawn(ctx, spawn)
	switch {
	case err != nil:
		return "", err
	case spawned.Question != "":
		return "", question(plain.Text(spawned.Question))
	case spawned.State == bus.Answered:
		return fmt.Sprintf("%s\nIts answer is %s.", plain.Spawned(spawned), spawned.AnswerID), nil
	}
	return plain.Spawned(spawned) + "\n" + plain.Pending(self, harness.ReadTool), nil
}

type workerInput struct {
	Name string `json:"name"`
}

func stopAgent(ctx context.Context, c call, in workerInput) (string, error) {
	stopped, err := client.Request(ctx, c.line, bus.StopAgent, bus.Target{Name: in.Name})
	return plain.Line(stopped.Name) + " is stopped. Any task of yours that it had not answered is given up. Its files and any branch stay, and mail resumes it.", err
}
