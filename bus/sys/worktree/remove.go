package worktree

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
)

// Remove removes a checkout that has nothing uncommitted, and then its branch if that is merged. It says what it kept, and why.
func (g Git) Remove(ctx context.Context, tree bus.Worktree) (kept []string) {
	keepBoth := func(why error) []string {
		return []string{fmt.Sprintf("the checkout %s and its branch %s: %v", tree.Dir, tree.Branch, why)}
	}
	if _, err := os.Lstat(tree.Dir); !errors.Is(err, os.ErrNotExist) {
		if err := g.checkCommitted(ctx, tree); err != nil {
			return keepBoth(err)
		}
	}
	repo, err := g.open(ctx, "-C", tree.Repo)
	if err == nil {
		err = repo.removeCheckout(ctx, tree)
	}
	if err != nil {
		return keepBoth(err)
	}
	if err := repo.removeMerged(ctx, tree); err != nil {
		return []string{fmt.Sprintf("the branch %s: %v", tree.Branch, err)}
	}
	return nil
}

// Discard undoes all or any part of Make, for an agent that never came to be.
func (g Git) Discard(ctx context.Context, tree bus.Worktree) error {
	repo, err := g.open(ctx, "-C", tree.Repo)
	if err != nil {
		return err
	}
	if err := repo.removeCheckout(ctx, tree); err != nil {
		return err
	}
	_, _ = repo.run(ctx, "update-ref", "-d", "refs/heads/"+tree.Branch, tree.Base) // it may never have been made, and stays if it has moved
	return nil
}

func (g Git) checkCommitted(ctx context.Context, tree bus.Worktree) error {
	c, err := g.openOnBranch(ctx, tree)
	if err != nil {
		return err
	}
	changed, err := c.uncommitted(ctx, excludeCopied(tree))
	if err != nil {
		return err
	}
	if len(changed) > 0 {
		return fmt.Errorf("it has uncommitted changes: %s", some(changed))
	}
	entries, err := c.list(ctx, "ls-files", "-z", "--stage")
	for _, entry := range entries {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, "160000 ") {
			if inside, _ := os.ReadDir(filepath.Join(tree.Dir, path)); len(inside) > 0 {
				return fmt.Errorf("%.200q in it is a repository of its own", path)
			}
		}
	}
	return err
}

func (c *checkout) removeCheckout(ctx context.Context, tree bus.Worktree) error {
	registering.Lock()
	defer registering.Unlock()
	if err := os.RemoveAll(tree.Dir); err != nil {
		return err
	}
	// With the directory gone, this only forgets it. It fails if git never knew it.
	_, _ = c.run(ctx, "worktree", "remove", "--force", "--force", tree.Dir)
	all := filepath.Dir(tree.Dir)
	if left, _ := os.ReadDir(all); len(left) == 1 && readLine(filepath.Join(all, ".gitignore")) == "*" {
		_ = os.RemoveAll(all)
		_ = os.Remove(filepath.Dir(all)) // only if it is empty
	}
	return nil
}

// removeMerged counts no other agent's branch as a place to be merged into, but for the one from which this one came.
func (c *checkout) removeMerged(ctx context.Context, tree bus.Worktree) error {
	ref := "refs/heads/" + tree.Branch
	tip, err := c.run(ctx, "for-each-ref", "--format=%(objectname)", ref)
	if err != nil || tip == "" {
		return err
	}
	holders, err := c.run(ctx, "for-each-ref", "--format=%(refname:lstrip=2)", "--contains="+tip, "refs/heads")
	if err != nil {
		return err
	}
	merged := slices.ContainsFunc(strings.Fields(holders), func(branch string) bool {
		return !strings.HasPrefix(branch, branchPrefix) || branch == tree.From
	})
	if !merged && tip != tree.Base {
		return errors.New("it is not merged")
	}
	_, err = c.run(ctx, "branch", "--quiet", "-D", tree.Branch)
	return err
}
