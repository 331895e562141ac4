package world

import (
	"context"
	"fmt"
	"strings"
)

// Git runs git in dir as the world's user, and gives its output.
func (w *World) Git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := w.Command(ctx, "git", append([]string{"-C", dir}, args...)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("git %q: %w: %s", args, err, out)
	}
	return strings.TrimSpace(string(out)), err
}

// InitRepository gives the user a git identity, and makes the workspace a repository with one commit, on main.
func (w *World) InitRepository() error {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	err := write(w.Home+"/.gitconfig", "[user]\nname = Owner\nemail = owner@example.com\n")
	for _, args := range [][]string{{"init", "-q", "-b", "main"}, {"commit", "-q", "--allow-empty", "-m", "Begin"}} {
		if err == nil {
			_, err = w.Git(ctx, w.Workspace, args...)
		}
	}
	return err
}
