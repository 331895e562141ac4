package provider

import (
	"os"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/remote"
	"supercode/scripts/lab/world"
)

// ask begins a turn that wants permission to make a file.
func (r *run) ask(t *testing.T, after ...model.Reply) (turn, file string) {
	file = r.Workspace + "/" + bus.RandomHex(4)
	turn = r.Model.Cue(append([]model.Reply{{Guarded: "touch " + file}}, after...)...)
	must.Contain(t, "the prompt", r.turn(t, r.say(turn), "turn_input_required").Last("turn_input_required").Prompt, file)
	return turn, file
}

func ran(file string) bool { _, err := os.Stat(file); return err == nil }

func (r *run) approveAndDeny(t *testing.T) {
	turn, file := r.ask(t, model.Reply{Text: "Touched."})
	r.turn(t, r.say(turn), "turn_input_required")
	same(t, "whether it ran unasked", ran(file), false)
	rest := r.turn(t, r.answer(turn, " Yes. "), "turn_completed")
	same(t, "whether it ran", ran(file), true)
	same(t, "done", rest.Last("done").Text, "Touched.")
	same(t, "a retried answer", r.turn(t, r.answer(turn, " Yes. "), "turn_completed"), rest)

	turn, file = r.ask(t)
	r.turn(t, r.answer(turn, "yes, but don't do it today"), "turn_completed")
	r.Told(t, "yes, but don't do it today")
	same(t, "whether it ran", ran(file), false)
	history := r.history(t)
	same(t, "what the history ends with", history[len(history)-1].Kind, "text_delta")
}

func (r *run) approvals(t *testing.T) {
	r.approveAndDeny(t)

	// A late yes must not reach the next request, which the tenant has not seen.
	next := r.Workspace + "/unseen"
	turn, _ := r.ask(t, model.Reply{Guarded: "touch " + next})
	r.Must(t, "approve", world.MustJSON[[]bus.Approval](t, r.World, "approvals")[0].ID)
	_, err := world.Until(world.Context(t), r.World, bus.ListApprovals, bus.None{}, func(all []bus.Approval) bool {
		return len(all) == 1 && strings.Contains(all[0].Summary, next)
	})
	must.Pass(t, err)
	must.Contain(t, "the refusal", r.refused(t, "invalid_request", "agent.send", r.answer(turn, "yes")), "answered elsewhere")
	must.Contain(t, "the next prompt", r.turn(t, r.say(turn), "turn_input_required").Last("turn_input_required").Prompt, next)
	r.call(t, "turn.cancel", remote.Params{TurnID: turn})
	r.turn(t, r.answer(turn, "yes"), "turn_cancelled")
	same(t, "whether it ran", ran(next), false)

	if r.harness == "claude-code" {
		turn = r.Model.Cue(model.Reply{Calls: []model.Call{{Name: "AskUserQuestion", Input: `{"questions":[{"question":"Which colour?","header":"Colour","multiSelect":false,
			"options":[{"label":"Red","description":"warm"},{"label":"Blue","description":"cold"}]}]}`}}})
		must.Contain(t, "the question", r.turn(t, r.say(turn), "turn_input_required").Last("turn_input_required").Prompt, "Which colour?")
		r.turn(t, r.answer(turn, "no, ultramarine"), "turn_completed")
		r.Told(t, "no, ultramarine")
	}
}
