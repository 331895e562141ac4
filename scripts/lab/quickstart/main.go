// Command quickstart does supercode's main job once, on the real Claude Code and
// Codex against the scripted model, and prints each command with its output.
// It fails unless the model's record shows what the output says.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

const (
	task     = "Get the parser change reviewed."
	question = "Is the parser change safe to ship?"
	verdict  = "Not yet: it panics on empty input."
	longJob  = "Run the whole test suite."
	steer    = "Skip the slow tests."
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "quickstart failed:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeout(ctx, 5*world.Patience)
	defer cancel()
	w, err := world.New("claude-code", "codex")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	d := demo{w}
	w.Model.Script(script)
	if err := w.Configure("machine = \"demo\"\n"); err != nil {
		return err
	}
	if err := d.team(ctx); err != nil {
		return err
	}
	if err := d.ask(ctx); err != nil {
		return err
	}
	return d.steer(ctx)
}

// script plays both agents' models.
func script(r model.Request) model.Reply {
	switch told := r.Fresh(); {
	case r.Side:
	case r.Has(teamTask) || r.Has("is your assignment"):
		return manual.Team{Task: teamTask}.Play(r)
	case told.Has(task):
		return model.Reply{MCP: model.Tool("ask_agent", model.Mail{To: "reviewer", Message: question})}
	case told.Has(question):
		return model.Reply{MCP: model.Tool("send_message", model.Mail{ReplyTo: envelope.IDs(told.Text())[0], Message: verdict})}
	case told.Has(verdict):
		return model.Reply{Text: "The reviewer says: " + verdict}
	case told.Has(longJob):
		return model.Reply{Shell: "sleep 2"}
	}
	return model.Reply{}
}

type demo struct{ *world.World }

// show runs a command as a person would have typed it, and gives its output.
func (d demo) show(args ...string) (string, error) {
	typed := "$ supercode"
	for _, arg := range args {
		if strings.Contains(arg, " ") {
			arg = "'" + arg + "'"
		}
		typed += " " + arg
	}
	result := d.Run(args...)
	fmt.Printf("%s\n%s", typed, result.Stdout)
	if !strings.HasSuffix(result.Stdout, "\n") {
		fmt.Println()
	}
	return result.Stdout, result.Err()
}

func (d demo) ask(ctx context.Context) error {
	fmt.Println("\n# Claude Code asks Codex a question, through the MCP tools.")
	for _, command := range [][]string{
		{"agent", "create", "author", "--harness", "claude-code"},
		{"agent", "create", "reviewer", "--harness", "codex"},
	} {
		if _, err := d.show(command...); err != nil {
			return err
		}
	}
	answer, err := d.show("message", "ask", "author", task)
	if err != nil {
		return err
	}
	asked, err := d.Model.Wait(ctx, model.Told(question))
	if err != nil || asked.API != model.Responses || !strings.Contains(answer, verdict) {
		return errors.Join(errors.New("the question did not go to Codex and its answer back"), err)
	}
	_, err = d.show("message", "show", envelope.IDs(asked.Fresh().Text())[0])
	return err
}

func (d demo) steer(ctx context.Context) error {
	fmt.Println("\n# Mail steers a turn that is already running.")
	idle := func(p bus.Peer) bool { return p.State == bus.SessionIdle }
	if _, err := world.Until(ctx, d.World, bus.FindPeer, bus.Target{Name: "reviewer"}, idle); err != nil {
		return err
	}
	if _, err := d.show("message", "send", "reviewer", longJob); err != nil {
		return err
	}
	if _, err := d.Model.Wait(ctx, model.Told(longJob)); err != nil {
		return err
	}
	sent, err := d.show("message", "send", "reviewer", steer, "--until", "delivered")
	if err != nil {
		return err
	}
	if next, err := d.Model.Wait(ctx, model.Told(steer)); err != nil || !next.AfterTool() {
		return errors.Join(errors.New("the message did not enter the running turn"), err)
	}
	_, err = d.show("message", "show", strings.Fields(sent)[0])
	return err
}
