package worktree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/sys/proc"
	"supercode/scripts/lab/must"
)

func TestMain(m *testing.M) { proc.Guard(); os.Exit(m.Run()) }

// repo is a repository in a home of its own.
type repo struct {
	*testing.T
	Git
	home, dir string
}

func newRepo(t *testing.T, script string) repo {
	t.Parallel()
	home := must.Get(filepath.EvalSymlinks(t.TempDir()))(t)
	git := Git{Launch: proc.Launch, Env: map[string]string{"HOME": home, "PATH": filepath.Dir(must.Get(exec.LookPath("git"))(t)) + ":/usr/bin:/bin"}}
	r := repo{t, git, home, home + "/repo"}
	r.sh(home, "git config --global user.name Owner; git config --global user.email o@example.com; mkdir repo; cd repo; "+script)
	return r
}

const oneCommit = "git init -qb main; mkdir sub; echo a > a; echo b > sub/b; echo '*.env' > .gitignore; git add .; git commit -qm first; "

func (r repo) sh(dir, script string) string {
	r.Helper()
	cmd := exec.Command("/bin/sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + r.home, "PATH=" + r.Env["PATH"]}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func (r repo) make(from, name string) (Plan, string) {
	r.Helper()
	plan := must.Get(r.Plan(r.Context(), from, name, ""))(r)
	note := must.Get(plan.Make(r.Context()))(r)
	return plan, note
}

func (r repo) expect(got string, wanted ...string) {
	r.Helper()
	for _, want := range wanted {
		must.Contain(r, "the text", got, want)
	}
}

func TestLifeOfAWorktree(t *testing.T) {
	r := newRepo(t, oneCommit+"printf 'my*\\na\\n' > .worktreeinclude; git add .; git commit -qm include; echo key > 'my [1].env'; echo no > other.env; echo dirty >> a")
	plan, note := r.make(r.dir+"/sub", "fix")
	tree := plan.Tree
	r.expect(note, "uncommitted", `"a"`)
	if got := r.sh(r.dir, "git status --porcelain") + "|" + r.sh(plan.Cwd, "cat b ../a ../*.env"); got != "M a|b\na\nkey" {
		t.Fatalf("the status and the files are %q", got)
	}
	if repo, branch := Locate(plan.Cwd); repo != r.dir || branch != "supercode/fix" {
		t.Errorf("it is located in %q, on %q", repo, branch)
	}
	r.expect(r.Commit(t.Context(), tree, "fix", "Nothing"), "no commits")

	r.sh(tree.Dir, "rm a .gitignore; rm -r sub; mkdir a; echo x > 'a/-n é'; ln -s a sub")
	r.expect(strings.Join(r.Remove(t.Context(), tree), ""), "uncommitted", tree.Dir)
	r.expect(r.Commit(t.Context(), tree, "fix", "Rework"), "supercode/fix", " Rework")
	if got := r.sh(r.dir, "git -c core.quotePath=off ls-tree -r --name-only supercode/fix"); got != ".worktreeinclude\na/-n é\nsub" {
		t.Fatalf("the branch has %q", got)
	}

	r.expect(strings.Join(r.Remove(t.Context(), tree), ""), "supercode/fix", "not merged")
	_, err := r.Plan(t.Context(), r.dir, "fix", "")
	r.expect(err.Error(), "supercode/fix exists already")
	r.sh(r.dir, "git checkout -q a; git merge -q supercode/fix")
	if kept := r.Remove(t.Context(), tree); len(kept) > 0 {
		t.Errorf("it kept %q", kept)
	}
	r.sh(r.dir, `test ! -e .supercode; test "$(git branch)" = '* main'; test "$(git worktree list | wc -l)" -eq 1`)
}

func TestNothingThatAWorkerWroteRuns(t *testing.T) {
	r := newRepo(t, oneCommit+"git config core.hooksPath hooks; git config core.fsmonitor ./run; git config filter.tidy.clean ./run; git config commit.gpgSign true; git config gpg.program ./run")
	plan, _ := r.make(r.dir, "w")
	r.sh(plan.Tree.Dir, `
		printf '#!/bin/sh\necho "$0" >> ~/ran; cat\n' > ~/run
		for n in tracked loose; do git init -q $n; (cd $n; echo 1 > f; git add f; git commit -qm f); done
		git -c core.fsmonitor=false update-index --add tracked
		for n in tracked loose; do (cd $n; git config core.fsmonitor ~/run; git config filter.own.clean ~/run; echo '* filter=own' > .gitattributes; echo 2 > f); done
		chmod +x ~/run; cp ~/run run; mkdir hooks
		for h in pre-commit post-commit post-checkout post-index-change reference-transaction; do cp run hooks/$h; done
		echo '* filter=tidy' > .gitattributes; echo 'gitdir: loose/.git' > .git`)
	r.expect(r.Commit(t.Context(), plan.Tree, "w", "Work"), " Work", `"loose/"`)
	r.expect(r.sh(r.home, "git -C repo ls-tree --name-only supercode/w"), "hooks", "tracked")
	r.expect(strings.Join(r.Remove(t.Context(), plan.Tree), ""), "loose/")
	if ran, err := os.ReadFile(r.home + "/ran"); err == nil {
		t.Fatalf("these ran: %s", ran)
	}
}

func TestWorkOffTheBranchIsLeftAlone(t *testing.T) {
	r := newRepo(t, oneCommit)
	plan, note := r.make(r.dir, "a b/../c")
	if note != "" || plan.Tree.Dir != r.dir+"/.supercode/worktrees/a-b-c" {
		t.Fatalf("it is in %s, with the note %q", plan.Tree.Dir, note)
	}
	r.sh(plan.Tree.Dir, "git checkout -q --detach; git commit -q --allow-empty -m loose")
	r.expect(r.Commit(t.Context(), plan.Tree, "w", "Work"), "could not be committed", "left that branch")
	r.expect(strings.Join(r.Remove(t.Context(), plan.Tree), ""), "left that branch")
}

func TestRefusalsAndDiscard(t *testing.T) {
	r := newRepo(t, "true")
	refused := func(base, want string) {
		t.Helper()
		if _, err := r.Plan(t.Context(), r.dir, "w", base); bus.CodeOf(err) != bus.Invalid || !strings.Contains(err.Error(), want) {
			t.Fatalf("want %q, got %v", want, err)
		}
	}
	refused("", "not in a git repository")
	r.sh(r.dir, "git init -qb main")
	refused("", "no commit yet")
	r.sh(r.dir, oneCommit+"git branch supercode")
	refused("--all", "no branch or commit")
	refused("main", "supercode exists already")
	r.sh(r.dir, "git branch -qD supercode")
	plan, _ := r.make(r.dir, "w")
	must.Pass(t, r.Discard(t.Context(), plan.Tree))
	r.sh(r.dir, `test ! -e .supercode; test "$(git branch)" = '* main'; test "$(git worktree list | wc -l)" -eq 1`)
}
