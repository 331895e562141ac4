package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"supercode/bus"
)

// shownCommits bounds the commits that a report lists.
const shownCommits = 10

// Commit commits what an agent has left in its checkout, and says what its branch then holds, or why that failed.
func (g Git) Commit(ctx context.Context, tree bus.Worktree, agent, subject string) (report string) {
	c, err := g.openOnBranch(ctx, tree)
	var nested []string
	if err == nil {
		nested, err = c.commit(ctx, tree, agent, subject)
	}
	if err == nil {
		report, err = c.describe(ctx, tree)
	}
	if err != nil {
		return fmt.Sprintf("What is left in %s could not be committed on branch %s: %s", tree.Dir, tree.Branch, bus.Clip(err.Error(), 1000))
	}
	if len(nested) > 0 {
		report += "\nThese are repositories of their own, and were left uncommitted: " + some(nested)
	}
	return report
}

// openOnBranch opens a checkout that is where it was made, on its branch, and in the midst of nothing.
func (g Git) openOnBranch(ctx context.Context, tree bus.Worktree) (*checkout, error) {
	if resolved, _ := filepath.EvalSymlinks(tree.Dir); resolved != tree.Dir {
		return nil, errors.New("the checkout has been moved or removed")
	}
	if at := head(tree.GitDir); at != "refs/heads/"+tree.Branch {
		return nil, fmt.Errorf("the checkout has left that branch, for %.200q", strings.TrimPrefix(at, "refs/heads/"))
	}
	for _, mark := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-apply"} {
		if _, err := os.Lstat(filepath.Join(tree.GitDir, mark)); err == nil {
			return nil, errors.New("a merge, or the like, is unfinished there")
		}
	}
	return g.openTree(ctx, tree)
}

func excludeCopied(tree bus.Worktree) string {
	return "--exclude-from=" + filepath.Join(tree.GitDir, copiedFile)
}

func (c *checkout) commit(ctx context.Context, tree bus.Worktree, agent, subject string) (nested []string, err error) {
	files, nested, err := c.unstaged(ctx, excludeCopied(tree))
	if err != nil {
		return nil, err
	}
	// A file that has become a directory must leave the index before its contents enter. A link that has replaced a directory takes its files out.
	slices.Sort(files)
	files = slices.DeleteFunc(files, func(path string) bool { return beyondLink(tree.Dir, path) })
	if len(files) > 0 {
		if _, err := c.feed(ctx, strings.Join(files, "\x00")+"\x00", "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
			return nil, err
		}
	}
	content, err := c.run(ctx, "write-tree")
	if err != nil {
		return nil, err
	}
	ref := "refs/heads/" + tree.Branch
	tip, err := c.run(ctx, "rev-parse", ref, ref+"^{tree}")
	parent, committed, _ := strings.Cut(tip, "\n")
	if err != nil || committed == content {
		return nested, err
	}
	c.overrides["user.name"] = cmp.Or(c.config["user.name"], cmp.Or(bus.Slug(agent), "agent"))
	c.overrides["user.email"] = cmp.Or(c.config["user.email"], "supercode@localhost")
	message := fmt.Sprintf("%s\n\nCommitted by supercode for %s, at the end of its task.\n", subject, agent)
	commit, err := c.feed(ctx, message, "commit-tree", "--no-gpg-sign", "-p", parent, content)
	if err == nil {
		_, err = c.run(ctx, "update-ref", "-m", "supercode: end of a task", ref, commit, parent)
	}
	return nested, err
}

func beyondLink(top, path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if info, err := os.Lstat(filepath.Join(top, dir)); err == nil && info.Mode()&os.ModeSymlink != 0 {
			return true
		}
	}
	return false
}

func (c *checkout) describe(ctx context.Context, tree bus.Worktree) (string, error) {
	out, err := c.run(ctx, "rev-list", "--oneline", "--abbrev-commit", "refs/heads/"+tree.Branch, "^"+tree.Base, "--")
	if err != nil || out == "" {
		return fmt.Sprintf("Branch %s has no commits of its own.", tree.Branch), err
	}
	commits := strings.Split(out, "\n")
	report := fmt.Sprintf("The work is on branch %s, checked out in %s. Its commits:", tree.Branch, tree.Dir)
	for _, commit := range commits[:min(len(commits), shownCommits)] {
		report += "\n" + bus.Clip(strings.ToValidUTF8(commit, "?"), 160)
	}
	if len(commits) > shownCommits {
		report += fmt.Sprintf("\nand %d more", len(commits)-shownCommits)
	}
	return report, nil
}
