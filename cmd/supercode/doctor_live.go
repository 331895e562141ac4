package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/cmd/supercode/plain"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
)

// liveStepLimit bounds each command of a round trip.
const liveStepLimit = 2 * time.Minute

// checkLive makes a round trip on each installed harness, one at a time, with the commands that a user would run.
func (a *app) checkLive(ctx context.Context) ([]bus.Finding, error) {
	if err := a.ownerOnly(ctx); err != nil {
		return nil, err
	}
	note("This runs a few short turns on each installed harness, with your own login, and so spends a few tokens.")
	findings := []bus.Finding{bus.Sound("supercode", fmt.Sprintf("%s on %s/%s", bus.Version, runtime.GOOS, runtime.GOARCH))}
	for _, h := range all.Harnesses() {
		versioned, known := h.(harness.Versioned)
		program, missing := installed(h)
		if !known || missing != nil {
			continue
		}
		name := h.Info().Name
		note("Trying %s.", name)
		trip := roundTrip{harness: name, agent: "doctor-" + name + "-" + bus.RandomHex(3)}
		findings = slices.Concat(findings, []bus.Finding{checkVersion(ctx, name, program, versioned.Releases())}, trip.run(ctx))
	}
	if len(findings) == 1 {
		findings = append(findings, bus.Faulty("harnesses", "none is installed", "install one, or put it in PATH"))
	}
	for i, f := range findings {
		findings[i].Detail = redact(f.Detail)
	}
	return findings, nil
}

// roundTrip is the life of one agent, in a scratch directory.
type roundTrip struct {
	harness, agent, dir, session string
}

// errNotShown is the end of a step that neither failed nor showed what it is for.
var errNotShown = errors.New("the turn had ended before the message came, so steering was not shown")

func (r *roundTrip) run(ctx context.Context) (findings []bus.Finding) {
	remedy := "run `" + r.harness + "`'s own program to see whether it works; if it does, report this output"
	steps := []struct {
		name string
		take func(context.Context) (string, error)
	}{{"start", r.start}, {"ask", r.ask}, {"steer", r.steer}, {"resume", r.resume}, {"stop", r.stop}}
	for _, step := range steps {
		check, began := r.harness+" "+step.name, time.Now()
		detail, err := step.take(ctx)
		if errors.Is(err, errNotShown) {
			findings = append(findings, bus.Warning(check, err.Error(), "run it again"))
			continue
		}
		if err != nil {
			findings = append(findings, bus.Faulty(check, plain.Shorten(plain.Line(redact(err.Error())), 600), remedy))
			break
		}
		findings = append(findings, bus.Sound(check, fmt.Sprintf("%s (%.1f s)", detail, time.Since(began).Seconds())))
	}
	if err := r.tidy(context.WithoutCancel(ctx)); err != nil {
		findings = append(findings, bus.Faulty(r.harness+" clean-up", err.Error(), "supercode agent delete "+r.agent))
	}
	return findings
}

// command runs this program, and gives its JSON.
func command[Result any](ctx context.Context, args ...string) (result Result, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, liveStepLimit)
	defer cancel()
	printed, err := exec.CommandContext(ctx, self, append(args, "--json")...).Output()
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		if err = errors.New(strings.TrimPrefix(string(exit.Stderr), "supercode: ")); ctx.Err() != nil {
			err = fmt.Errorf("`%s %s` did not end within %s. %w", args[0], args[1], liveStepLimit, err)
		}
	}
	if err != nil {
		return result, err
	}
	return result, json.Unmarshal(printed, &result)
}

func (r *roundTrip) start(ctx context.Context) (_ string, err error) {
	r.dir, err = os.MkdirTemp("", "supercode-doctor-")
	if err != nil {
		return "", err
	}
	if _, err := command[bus.Identity](ctx, "agent", "create", r.agent, "--harness", r.harness, "--cwd", r.dir); err != nil {
		return "", err
	}
	_, err = command[bus.Peer](ctx, "agent", "start", r.agent)
	return "it takes input", err
}

func (r *roundTrip) ask(ctx context.Context) (string, error) {
	if _, err := command[bus.Progress](ctx, "message", "ask", r.agent, "This is a test of your mail. Use no tools, and answer with one word."); err != nil {
		return "", err
	}
	self, err := r.row(ctx)
	r.session = self.SessionID
	return "its model answered", err
}

func (r *roundTrip) steer(ctx context.Context) (string, error) {
	started, err := command[bus.Runtime](ctx, "agent", "start", r.agent)
	if err != nil || !started.Capabilities.Steer {
		return "it cannot be steered, so mail waits for the end of a turn", err
	}
	if _, err := command[bus.Progress](ctx, "message", "send", r.agent, "Use no tools, and count from 1 to 40 in words.", "--until", "handed"); err != nil {
		return "", err
	}
	sent, err := command[bus.Progress](ctx, "message", "send", r.agent, "That is enough. Say done.", "--until", "delivered")
	if err == nil && sent.Outcome != bus.Steered {
		err = errNotShown
	}
	return "its model took a message in mid-turn", err
}

func (r *roundTrip) resume(ctx context.Context) (string, error) {
	// An ask waits for the running turn, which a stop would cut short.
	if _, err := r.ask(ctx); err != nil {
		return "", err
	}
	before := r.session
	if _, err := r.stop(ctx); err != nil {
		return "", err
	}
	if _, err := r.ask(ctx); err != nil {
		return "", err
	}
	if r.session != before {
		return "", errors.New("it began a new session, in place of the one that it had")
	}
	return "mail woke it in the same session", nil
}

func (r *roundTrip) stop(ctx context.Context) (string, error) {
	stopped, err := command[bus.Peer](ctx, "agent", "stop", r.agent)
	if err == nil && stopped.State != bus.SessionStopped {
		err = fmt.Errorf("it is %s after `agent stop`", stopped.State)
	}
	return "its harness has ended", err
}

// row gives the agent's row of `who`, or none.
func (r *roundTrip) row(ctx context.Context) (bus.Peer, error) {
	peers, err := command[[]bus.Peer](ctx, "agent", "list")
	if i := slices.IndexFunc(peers, func(p bus.Peer) bool { return p.Name == r.agent }); i >= 0 {
		return peers[i], nil
	}
	return bus.Peer{}, err
}

// tidy removes the agent, its rows of `status` and its directory.
func (r *roundTrip) tidy(ctx context.Context) error {
	self, err := r.row(ctx)
	if err != nil || self.Name == "" {
		return errors.Join(err, os.RemoveAll(r.dir))
	}
	_, err = command[bus.Identity](ctx, "agent", "delete", r.agent)
	problems, listErr := command[[]bus.Problem](ctx, "status")
	for _, p := range problems {
		if p.Agent == r.agent {
			_, dismissErr := command[bus.Changed](ctx, "dismiss", p.ID)
			err = errors.Join(err, dismissErr)
		}
	}
	return errors.Join(err, listErr, os.RemoveAll(r.dir))
}
