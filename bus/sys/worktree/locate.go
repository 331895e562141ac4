package worktree

import (
	"os"
	"path/filepath"
	"strings"
)

// Locate gives the main checkout of the repository that holds dir, and the branch that dir is on. Either may be empty. It runs no git.
func Locate(dir string) (repo, branch string) {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if _, err := os.Lstat(filepath.Join(top, ".git")); err != nil {
			continue
		}
		gitDir := gitDirOf(top)
		if name, onBranch := strings.CutPrefix(head(gitDir), "refs/heads/"); onBranch {
			branch = name
		}
		if main, _, linked := strings.Cut(gitDir, "/.git/worktrees/"); linked {
			return main, branch
		}
		return top, branch
	}
	return "", ""
}

// gitDirOf gives the git directory of the checkout whose top that is.
func gitDirOf(top string) string {
	dotGit := filepath.Join(top, ".git")
	target, linked := strings.CutPrefix(readLine(dotGit), "gitdir: ")
	switch {
	case !linked:
		return dotGit
	case filepath.IsAbs(target):
		return target
	}
	return filepath.Join(top, target)
}

// head gives the ref or the commit that is checked out.
func head(gitDir string) string {
	return strings.TrimPrefix(readLine(filepath.Join(gitDir, "HEAD")), "ref: ")
}

// readLine reads a short regular file. Anything else, such as a pipe that would never end, is empty.
func readLine(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 4096 {
		return ""
	}
	text, _ := os.ReadFile(path)
	return strings.TrimSpace(string(text))
}
