package workers

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness/all"
	"supercode/projections"
)

// unfinished is the directory in which each spawn notes what it is making, until its agent is in the log.
const unfinished = "spawns"

// preparation is what a spawn makes outside the log.
type preparation struct {
	Name        string       `json:"name"`
	Environment string       `json:"environment"`
	Worktree    bus.Worktree `json:"worktree,omitzero"`
}

func (h *Handler) spawn(ctx context.Context, caller bus.Caller, q bus.Spawn) (spawned bus.Spawned, err error) {
	defer h.names.lock(bus.Slug(q.Name))()
	plan, err := callAs(ctx, h, caller, bus.PlanSpawn, q)
	switch {
	case err != nil:
		return spawned, err
	case plan.Exists:
		return callAs(ctx, h, caller, bus.RecordSpawn, bus.PreparedSpawn{Spawn: q})
	}
	made := preparation{Name: plan.Agent.Name}
	made.Environment, err = h.saveEnvironment(plan.Agent, q.Umask)
	if err != nil {
		return spawned, err
	}
	// At a shutdown it is not known what the log will hold, so the next daemon settles it.
	defer func() {
		if ctx.Err() == nil {
			h.undoUnlessLogged(ctx, made)
		}
	}()
	prepared, note, err := h.prepare(ctx, q, plan, &made)
	switch {
	case err != nil:
		return spawned, err
	case plan.Question != "" && q.Consent == bus.AskFirst:
		return bus.Spawned{Question: plan.Question}, nil
	}
	spawned, err = callAs(ctx, h, caller, bus.RecordSpawn, prepared)
	spawned.Note = note
	return spawned, err
}

// prepare checks that the agent could start, and makes its worktree unless a person is to be asked first.
func (h *Handler) prepare(ctx context.Context, q bus.Spawn, plan bus.SpawnPlan, made *preparation) (prepared bus.PreparedSpawn, note string, err error) {
	agent := plan.Agent
	prepared = bus.PreparedSpawn{Spawn: q, Environment: made.Environment, Cwd: agent.Cwd}
	if err := h.note(*made); err != nil {
		return prepared, "", err
	}
	git, err := h.git(made.Environment)
	if err != nil {
		return prepared, "", err
	}
	if info, err := os.Stat(agent.Cwd); err != nil || !info.IsDir() {
		return prepared, "", bus.Errorf(bus.Invalid, "the directory %s has gone, so no agent can start in it", agent.Cwd)
	}
	if program := all.InfoOf(agent.Harness).Program; program != "" && q.Task != "" {
		if _, err := proc.Installed(program, git.Env["PATH"], agent.Cwd); err != nil {
			return prepared, "", bus.Errorf(bus.Invalid, "%s cannot be spawned: %v", agent.Name, err)
		}
	}
	if !q.Worktree {
		return prepared, "", nil
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	tree, err := git.Plan(ctx, agent.Cwd, agent.Name, q.Base)
	if err != nil || plan.Question != "" && q.Consent == bus.AskFirst {
		return prepared, "", err
	}
	made.Worktree = tree.Tree
	if err := h.note(*made); err != nil {
		return prepared, "", err
	}
	note, err = tree.Make(ctx)
	prepared.Cwd, prepared.Worktree = tree.Cwd, tree.Tree
	return prepared, note, err
}

// saveEnvironment saves a worker's variables, and gives their name. Those of the owner's own agent are saved already.
func (h *Handler) saveEnvironment(agent bus.Agent, umask int) (string, error) {
	if agent.Parent == "" {
		return agent.Environment, nil
	}
	parent, err := h.Store.Mailbox(agent.Parent)
	if err != nil {
		return "", err
	}
	var env home.Environment
	if parent.Hosted() {
		env, err = all.EnvironmentFor(h.Base.Home, *parent.Agent, agent.Harness)
	} else {
		env, err = terminalEnvironment(parent, agent.Harness, umask)
	}
	if err != nil {
		return "", err
	}
	return h.Base.Home.SaveEnvironment(env)
}

// terminalEnvironment is what `agent create` would have saved in the shell that started a terminal. The terminal's
// process has that. What it passes on to its tools is filtered, and a model can change it.
func terminalEnvironment(parent projections.Mailbox, harness string, umask int) (home.Environment, error) {
	shell, err := proc.Environ(parent.Session.Process)
	if err != nil {
		return home.Environment{}, bus.Errorf(bus.Failed, "the variables with which this terminal was started cannot be read (%v), so its worker would not be logged in; "+
			"ask your user to make the agent in their own shell, with `supercode agent create NAME --harness %s`", err, harness)
	}
	env := all.Environment(shell, harness, nil)
	env.Variables, env.Traits = env.Harnesses[harness], &home.Traits{Umask: umask&0o077 | 0o002}
	return env, nil
}

// note needs no fsync: a power loss that takes it leaves only files to which nothing points.
func (h *Handler) note(made preparation) error {
	text, err := json.Marshal(made)
	if err == nil {
		err = os.MkdirAll(h.Base.Home.Path(unfinished), 0o700)
	}
	if err == nil {
		err = os.WriteFile(h.notePath(made), text, 0o600)
	}
	return err
}

func (h *Handler) notePath(made preparation) string {
	return h.Base.Home.Path(unfinished, filepath.Base(made.Environment)+".json")
}

// undoUnlessLogged removes what a spawn has made, if its agent is not in the log.
func (h *Handler) undoUnlessLogged(ctx context.Context, made preparation) {
	logged, err := projections.Look(h.Store, func(v *projections.View) bool {
		if b, found := v.AgentNamed(made.Name); found && b.Agent.Environment == made.Environment {
			return true
		}
		for _, b := range v.Mailboxes() { // it may have been renamed already
			if b.Agent != nil && (b.Agent.Environment == made.Environment || made.Worktree.Dir != "" && b.Worktree().Dir == made.Worktree.Dir) {
				return true
			}
		}
		return false
	})
	if err == nil && !logged {
		err = errors.Join(h.discardWorktree(ctx, made), h.Base.Home.RemoveEnvironment(made.Environment))
	}
	if err = errors.Join(err, os.RemoveAll(h.notePath(made))); err != nil {
		slog.Warn("a failed spawn has left something behind", "agent", made.Name, "error", err)
	}
}

func (h *Handler) discardWorktree(ctx context.Context, made preparation) error {
	if made.Worktree.Dir == "" {
		return nil
	}
	git, err := h.git(made.Environment)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	return git.Discard(ctx, made.Worktree)
}

// Recover settles the spawns that the last daemon did not finish.
func (h *Handler) Recover(ctx context.Context) error {
	notes, _ := filepath.Glob(h.Base.Home.Path(unfinished, "*.json")) // the pattern is sound
	for _, path := range notes {
		var made preparation
		if home.ReadJSON(path, &made) != nil {
			_ = os.Remove(path) // it was cut short, and so was its spawn
			continue
		}
		h.undoUnlessLogged(ctx, made)
	}
	return nil
}
