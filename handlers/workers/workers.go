// Package workers serves what a parent does with its workers, and owns the life of their worktrees and saved variables.
// It does the part that touches files and processes. The writer decides who may do what.
package workers

import (
	"context"
	"fmt"
	"sync"
	"time"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/service"
	"supercode/bus/sys/worktree"
	"supercode/handlers/harness"
	"supercode/projections"
)

// gitLimit bounds all the calls of git for one worktree's making, commit or removal.
const gitLimit = 4 * time.Minute

// Options are what a Handler works with.
type Options struct {
	Store  *projections.Store
	Client *client.Client
	Base   harness.Base
}

// Handler serves the routes.
type Handler struct {
	Options
	// names and trees let one spawn of a name, and one commit in a checkout, run at a time.
	names, trees locks
}

// New gives a Handler, and adds its routes to mux.
func New(mux *service.Mux, options Options) *Handler {
	h := &Handler{Options: options}
	service.Handle(mux, bus.SpawnAgent, h.spawn)
	service.Handle(mux, bus.StopAgent, h.stop)
	service.Handle(mux, bus.InterruptAgent, h.interrupt)
	service.Handle(mux, bus.RemoveAgent, h.remove)
	service.Handle(mux, bus.AnswerConsent, h.answerConsent)
	return h
}

// Commit commits what an agent has left in its worktree, and says what its branch then holds.
func (h *Handler) Commit(ctx context.Context, agent bus.Agent, subject string) string {
	git, err := h.git(agent.Environment)
	if err != nil {
		return fmt.Sprintf("What is left in %s could not be committed: %v", agent.Worktree.Dir, err)
	}
	defer h.trees.lock(agent.Worktree.Dir)()
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	return git.Commit(ctx, agent.Worktree, agent.Name, subject)
}

// git runs git with the saved environment of that name.
func (h *Handler) git(environment string) (worktree.Git, error) {
	saved, err := h.Base.Home.Environment(environment)
	if err != nil {
		return worktree.Git{}, err
	}
	env, err := h.Base.Env(environment)
	return worktree.Git{Launch: harness.WithTraits(h.Base.Launch, saved.Traits), Env: env}, err
}

// callAs makes a request on behalf of caller.
func callAs[Request, Reply any](ctx context.Context, h *Handler, caller bus.Caller, route bus.Route[Request, Reply], request Request) (none Reply, _ error) {
	c, err := h.Client.For(caller)
	if err != nil {
		return none, err
	}
	return client.Call(ctx, c, route, request)
}

// locks is a mutex for each key.
type locks struct{ byKey sync.Map }

func (l *locks) lock(key string) (unlock func()) {
	stored, _ := l.byKey.LoadOrStore(key, new(sync.Mutex))
	mu := stored.(*sync.Mutex)
	mu.Lock()
	return mu.Unlock
}
