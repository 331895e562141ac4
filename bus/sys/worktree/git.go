// Package worktree gives an agent a branch and a checkout of its own, commits what it leaves there, and clears up after it.
//
// git runs here outside any sandbox, on files that a sandboxed agent wrote, so none of them may run. Hooks, the file
// monitor, signing and filters are off. Commits are made with plumbing, since `git add`, `commit` and `status` start
// a git inside each nested repository, which obeys that repository's config. A checkout's own .git file is never read.
package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"slices"
	"strconv"
	"strings"

	"supercode/bus"
	"supercode/bus/sys/proc"
)

// Git runs the git program with an agent's variables.
type Git struct {
	Launch proc.Launcher
	Env    map[string]string
}

// checkout runs git in one checkout.
type checkout struct {
	Git
	// place is the arguments that select it.
	place []string
	// config is its own settings, and overrides are ours.
	config, overrides map[string]string
}

// lfsFilter is the one filter that may run: its program is not the repository's, and without it large files would be stored whole.
var lfsFilter = []string{"git-lfs clean -- %f", "git-lfs smudge -- %f", "git-lfs filter-process"}

func (g Git) open(ctx context.Context, place ...string) (*checkout, error) {
	c := &checkout{Git: g, place: place, config: map[string]string{}, overrides: map[string]string{
		"core.hooksPath": "/dev/null", "core.fsmonitor": "false", "protocol.allow": "never", "submodule.recurse": "false",
	}}
	settings, err := c.list(ctx, "config", "-z", "--list")
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "\n")
		c.config[name] = value
	}
	for name, value := range c.config {
		// A filter that is required stays so, and git then refuses its files rather than store them unfiltered.
		runs := strings.HasPrefix(name, "filter.") && !strings.HasSuffix(name, ".required") || strings.HasPrefix(name, "lfs.extension.")
		if runs && !slices.Contains(lfsFilter, value) {
			c.overrides[name] = ""
		}
	}
	return c, err
}

func (g Git) openTree(ctx context.Context, tree bus.Worktree) (*checkout, error) {
	return g.open(ctx, "-C", tree.Dir, "--git-dir="+tree.GitDir, "--work-tree="+tree.Dir)
}

// run gives git's output without its last newline.
func (c *checkout) run(ctx context.Context, args ...string) (string, error) {
	return c.feed(ctx, "", args...)
}

// list gives output whose items end in a zero byte.
func (c *checkout) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := c.run(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// feed is run with text on stdin.
func (c *checkout) feed(ctx context.Context, stdin string, args ...string) (string, error) {
	child, err := c.Launch(proc.Command{Argv: slices.Concat([]string{"git"}, c.place, args), Env: c.environment(), Dir: "/"})
	if errors.Is(err, exec.ErrNotFound) {
		return "", bus.Errorf(bus.Invalid, "a worktree needs git: %v", err)
	} else if err != nil {
		return "", err
	}
	defer context.AfterFunc(ctx, child.Stop)()
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		_, _ = io.WriteString(child.Stdin(), stdin) // git's own failure says more
		_ = child.Stdin().Close()
	}()
	out, err := io.ReadAll(child.Stdout())
	<-child.Done()
	<-fed
	if err = errors.Join(err, child.Err(), ctx.Err()); err != nil {
		return "", fmt.Errorf("git %s: %w", args[0], err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func (c *checkout) environment() map[string]string {
	env := maps.Clone(c.Env)
	maps.DeleteFunc(env, func(name, _ string) bool {
		return strings.HasPrefix(name, "GIT_") && !strings.HasPrefix(name, "GIT_AUTHOR_") && !strings.HasPrefix(name, "GIT_COMMITTER_") && name != "GIT_CONFIG_GLOBAL"
	})
	env["LC_ALL"], env["GIT_OPTIONAL_LOCKS"], env["GIT_CONFIG_COUNT"] = "C", "0", strconv.Itoa(len(c.overrides))
	for i, name := range slices.Sorted(maps.Keys(c.overrides)) {
		env["GIT_CONFIG_KEY_"+strconv.Itoa(i)], env["GIT_CONFIG_VALUE_"+strconv.Itoa(i)] = name, c.overrides[name]
	}
	return env
}

// unstaged gives the files that differ from the index or are new and not ignored, and the nested repositories that are not tracked.
func (c *checkout) unstaged(ctx context.Context, more ...string) (files, nested []string, err error) {
	paths, err := c.list(ctx, append([]string{"ls-files", "-z", "--modified", "--others", "--exclude-standard"}, more...)...)
	for _, path := range paths {
		if strings.HasSuffix(path, "/") {
			nested = append(nested, path)
		} else {
			files = append(files, path)
		}
	}
	return files, nested, err
}

// uncommitted gives every path that HEAD does not have as it is.
func (c *checkout) uncommitted(ctx context.Context, more ...string) ([]string, error) {
	files, nested, err := c.unstaged(ctx, more...)
	if err != nil {
		return nil, err
	}
	staged, err := c.list(ctx, "diff-index", "-z", "--cached", "--name-only", "--ignore-submodules=dirty", "HEAD", "--")
	paths := slices.Concat(files, nested, staged)
	slices.Sort(paths)
	return slices.Compact(paths), err
}

// some names the first few paths. They are an agent's words, so they are quoted.
func some(paths []string) string {
	const shown = 5
	var quoted []string
	for _, path := range paths[:min(len(paths), shown)] {
		quoted = append(quoted, fmt.Sprintf("%.200q", path))
	}
	if len(paths) > shown {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(paths)-shown))
	}
	return strings.Join(quoted, ", ")
}
