package workers

import (
	"context"
	"errors"
	"strings"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/projections"
)

// managed finds an agent that caller may manage, and its address, which no rename changes.
func (h *Handler) managed(ctx context.Context, caller bus.Caller, q bus.Target) (projections.Mailbox, bus.Target, error) {
	found, err := callAs(ctx, h, caller, bus.FindManaged, q)
	if err != nil {
		return projections.Mailbox{}, q, err
	}
	b, err := h.Store.Mailbox(found.ID)
	return b, bus.Target{Name: found.Address}, err
}

func (h *Handler) interrupt(ctx context.Context, caller bus.Caller, q bus.Target) (bus.Interrupted, error) {
	_, target, err := h.managed(ctx, caller, q)
	if err != nil {
		return bus.Interrupted{}, err
	}
	return client.Call(ctx, h.Client, bus.InterruptTurn, bus.Interrupt{Name: target.Name})
}

// stop stops an agent before its workers, so that it can spawn no more. Of a terminal, only the workers are stopped.
func (h *Handler) stop(ctx context.Context, caller bus.Caller, q bus.Target) (stopped bus.Stopped, err error) {
	b, target, err := h.managed(ctx, caller, q)
	if err != nil {
		return stopped, err
	}
	byParent, err := projections.Look(h.Store, func(v *projections.View) bool { return v.IsSession(caller) })
	if err == nil && byParent {
		_, err = client.Call(ctx, h.Client, bus.RecordRecall, bus.Recall{Mailbox: b.ID, Why: "its parent stopped " + b.Name()})
	}
	if err != nil {
		return stopped, err
	}
	stopped.Runtime, err = client.Call(ctx, h.Client, bus.StopRuntime, target)
	workers, workersErr := h.stopWorkers(ctx, b, b.Name()+" was stopped, and its workers with it")
	if len(workers) == 0 {
		return stopped, errors.Join(err, workersErr)
	}
	// An answer that came in between may have resumed it.
	if b.Hosted() {
		stopped.Runtime, err = client.Call(ctx, h.Client, bus.StopRuntime, target)
	} else {
		stopped.Peer, err = client.Call(ctx, h.Client, bus.FindPeer, target)
	}
	stopped.Workers = workers
	return stopped, errors.Join(err, workersErr)
}

// stopWorkers stops all the workers under b. Their parents' tasks are given up first, since a failure would wake the parent.
func (h *Handler) stopWorkers(ctx context.Context, b projections.Mailbox, why string) (names []string, err error) {
	workers, err := projections.Look(h.Store, func(v *projections.View) (workers []bus.Identity) {
		for _, worker := range v.Descendants(b.ID) {
			workers = append(workers, v.Identity(worker))
		}
		return workers
	})
	for _, worker := range workers {
		_, recallErr := client.Call(ctx, h.Client, bus.RecordRecall, bus.Recall{Mailbox: worker.ID, Why: why})
		names, err = append(names, worker.Name), errors.Join(err, recallErr)
	}
	ended := make(chan error)
	for _, worker := range workers {
		go func() {
			_, err := client.Call(ctx, h.Client, bus.StopRuntime, bus.Target{Name: worker.Address})
			ended <- err
		}()
	}
	for range workers {
		err = errors.Join(err, <-ended)
	}
	return names, err
}

func (h *Handler) remove(ctx context.Context, caller bus.Caller, q bus.Target) (removed bus.Removed, err error) {
	b, target, err := h.managed(ctx, caller, q)
	if err != nil {
		return removed, err
	}
	tree := b.Worktree()
	var environment string
	if tree.Dir != "" {
		environment = b.Agent.Environment
	}
	git, err := h.git(environment) // now, since its variables go with it
	if err != nil {
		git, _ = h.git("")
	}
	removed.Identity, err = client.Call(ctx, h.Client, bus.DeleteAgent, target)
	if err != nil {
		return removed, err
	}
	removed.Workers, err = h.stopWorkers(ctx, b, b.Name()+" was deleted, and its workers were stopped")
	if tree.Dir == "" {
		return removed, err
	}
	if user := h.userOf(tree); user != "" {
		removed.Kept = []string{"the checkout " + tree.Dir + " and its branch " + tree.Branch + ": " + user + " works there"}
		return removed, err
	}
	defer h.trees.lock(tree.Dir)()
	ctx, cancel := context.WithTimeout(ctx, gitLimit)
	defer cancel()
	removed.Kept = git.Remove(ctx, tree)
	return removed, err
}

// userOf names an agent or a live session whose directory is in a worktree.
func (h *Handler) userOf(tree bus.Worktree) string {
	name, _ := projections.Look(h.Store, func(v *projections.View) string {
		for _, b := range v.Mailboxes() {
			if !b.Plain() && strings.HasPrefix(v.Peer(b).Cwd+"/", tree.Dir+"/") {
				return b.Name()
			}
		}
		return ""
	})
	return name
}

// answerConsent leaves nothing of a worker that the owner has refused.
func (h *Handler) answerConsent(ctx context.Context, caller bus.Caller, q bus.Verdict) (bus.Approval, error) {
	approval, err := client.Call(ctx, h.Client, bus.RecordConsent, q)
	if err == nil && q.Decision == bus.Deny {
		_, err = h.remove(ctx, caller, bus.Target{Name: approval.Agent})
	}
	return approval, err
}
