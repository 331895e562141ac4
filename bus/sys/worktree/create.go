package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"supercode/bus"
)

const (
	branchPrefix = "supercode/"
	includeFile  = ".worktreeinclude"
	// copiedFile, in a checkout's git directory, lists the files that were copied in. They are never committed, whatever becomes of .gitignore.
	copiedFile = "supercode-copied"
)

// registering is held while git adds or removes a worktree, since it fails on another's that is half made.
var registering sync.Mutex

var plainName = regexp.MustCompile(`^[\pL\pN_]+([.-][\pL\pN_]+)*$`)

// Plan is a worktree that can be made.
type Plan struct {
	Tree bus.Worktree
	// Cwd is the place in it that matches the directory from which it was planned.
	Cwd    string
	source *checkout
	top    string
}

// Plan checks that an agent can have a worktree of the repository that holds dir, starting at base or else at HEAD. It changes nothing.
func (g Git) Plan(ctx context.Context, dir, name, base string) (Plan, error) {
	source, err := g.open(ctx, "-C", dir)
	if err != nil {
		return Plan{}, err
	}
	out, err := source.run(ctx, "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel", "--show-prefix")
	paths := strings.Split(out, "\n")
	if err != nil && !strings.Contains(err.Error(), "not a git repository") {
		return Plan{}, bus.Errorf(bus.Invalid, "%s cannot have a worktree: %v", dir, err)
	} else if len(paths) != 3 {
		return Plan{}, bus.Errorf(bus.Invalid, "%s is not in a git repository, so it can have no worktree; leave the worktree out, or run `git init` there and commit", dir)
	}
	common, top, prefix := paths[0], paths[1], paths[2]
	source.place = []string{"-C", top}
	if !plainName.MatchString(name) || strings.HasSuffix(name, ".lock") {
		name = cmp.Or(bus.Slug(name), "agent")
	}
	tree := bus.Worktree{Repo: top, Branch: branchPrefix + name}
	if filepath.Base(common) == ".git" {
		tree.Repo = filepath.Dir(common)
	}
	tree.Dir = filepath.Join(tree.Repo, ".supercode", "worktrees", name)
	tree.Base, err = source.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", cmp.Or(base, "HEAD")+"^{commit}")
	if err != nil {
		if cmp.Or(base, "HEAD") == "HEAD" {
			return Plan{}, bus.Errorf(bus.Invalid, "the repository %s has no commit yet, so a worktree has nothing to start from; commit something first", top)
		}
		return Plan{}, bus.Errorf(bus.Invalid, "the repository %s has no branch or commit %q to start a worktree from", top, base)
	}
	tree.From = strings.TrimPrefix(head(gitDirOf(top)), "refs/heads/")
	return Plan{Tree: tree, Cwd: filepath.Join(tree.Dir, prefix), source: source, top: top}, source.checkFree(ctx, tree)
}

func (c *checkout) checkFree(ctx context.Context, tree bus.Worktree) error {
	taken, err := c.run(ctx, "for-each-ref", "--count=1", "--format=%(refname:lstrip=2)", "refs/heads/"+tree.Branch, "refs/heads/supercod[e]")
	if err != nil {
		return err
	}
	if taken != "" {
		return bus.Errorf(bus.Invalid, "the branch %s cannot be made, because %s exists already; choose another name, or merge and delete that branch", tree.Branch, taken)
	}
	if _, err := os.Lstat(tree.Dir); err == nil {
		return bus.Errorf(bus.Invalid, "%s exists already; choose another name, or remove it with `git worktree remove`", tree.Dir)
	}
	for _, dir := range []string{filepath.Dir(tree.Dir), filepath.Dir(filepath.Dir(tree.Dir))} {
		if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
			return bus.Errorf(bus.Invalid, "worktrees go under %s, which is not a plain directory; move it away", dir)
		}
	}
	return nil
}

// Make makes the branch and the checkout, and gives what the agent's creator should know. After an error, call Discard.
func (p *Plan) Make(ctx context.Context) (note string, err error) {
	if err := p.register(ctx); err != nil {
		return "", err
	}
	p.Tree.GitDir = gitDirOf(p.Tree.Dir)
	made, err := p.source.openTree(ctx, p.Tree)
	if err != nil {
		return "", err
	}
	delete(made.overrides, "protocol.allow") // a partial clone fetches what it lacks
	if _, err := made.run(ctx, "read-tree", "--reset", "-u", "HEAD"); err != nil {
		return "", err
	}
	if err := errors.Join(p.copyIncluded(ctx), os.MkdirAll(p.Cwd, 0o755)); err != nil {
		return "", err
	}
	lacking, err := p.source.uncommitted(ctx)
	if len(lacking) == 0 && err == nil {
		return "", nil
	}
	if err != nil {
		return fmt.Sprintf("Whether %s has uncommitted changes is not known: %v", p.top, err), nil
	}
	return fmt.Sprintf("%s has uncommitted changes that the worktree lacks: %s.", p.top, some(lacking)), nil
}

func (p *Plan) register(ctx context.Context) error {
	registering.Lock()
	defer registering.Unlock()
	all := filepath.Dir(p.Tree.Dir)
	if err := os.MkdirAll(all, 0o755); err != nil {
		return err
	}
	// It ignores itself too, so `git status` shows nothing here.
	if err := create(filepath.Join(all, ".gitignore"), strings.NewReader("*\n"), 0o644); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	_, err := p.source.run(ctx, "worktree", "add", "--quiet", "--no-checkout", "--no-track", "-b", p.Tree.Branch, p.Tree.Dir, p.Tree.Base)
	return err
}

// copyIncluded copies the regular files that git ignores and that .worktreeinclude lists.
func (p *Plan) copyIncluded(ctx context.Context) error {
	var patterns strings.Builder
	included, err := p.included(ctx)
	for _, path := range included {
		if err = p.copyFile(path); err != nil {
			break
		}
		fmt.Fprintf(&patterns, "/%s\n", strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?").Replace(path))
	}
	return errors.Join(err, os.WriteFile(filepath.Join(p.Tree.GitDir, copiedFile), []byte(patterns.String()), 0o600))
}

func (p *Plan) included(ctx context.Context) (paths []string, err error) {
	list := filepath.Join(p.top, includeFile)
	if _, err := os.Stat(list); err != nil {
		return nil, nil
	}
	listed, err := p.source.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+list)
	if err != nil || len(listed) == 0 {
		return nil, err
	}
	ignored, err := p.source.list(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")
	isIgnored := map[string]bool{}
	for _, path := range ignored {
		isIgnored[path] = true
	}
	for _, path := range listed {
		if info, err := os.Lstat(filepath.Join(p.top, path)); err == nil && info.Mode().IsRegular() && isIgnored[path] {
			paths = append(paths, path)
		}
	}
	return paths, err
}

// copyFile follows no link out of either checkout, and replaces no file of the branch.
func (p *Plan) copyFile(path string) error {
	source, err := os.OpenInRoot(p.top, path)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(p.Tree.Dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if err := create(filepath.Join(p.Tree.Dir, path), source, info.Mode().Perm()); !errors.Is(err, os.ErrExist) {
		return err
	}
	return nil
}

// create writes a file that does not exist yet.
func create(path string, content io.Reader, mode os.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}
