package hosting

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// team is a lead and three workers on two harnesses.
type team struct{ *stage }

var workers = []string{"one", "two", "three"}

const hopLimit = 6

func TestTeam(t *testing.T) {
	t.Parallel()
	s := team{newStage(t, "claude-code", "codex")}
	must.Pass(t, s.Configure(fmt.Sprintf("hop_limit = %d\n", hopLimit)))
	s.Must(t, "agent", "create", "lead", "--harness", "claude-code")
	s.Must(t, "agent", "create", "one", "--harness", "codex")
	s.Must(t, "agent", "create", "two", "--harness", "claude-code")
	s.Must(t, "agent", "create", "three", "--harness", "codex", "--unattended", "--accept-from", "lead", "--accept-from", "two")
	must.Step(t, "an ask through the tools", s.askThroughTools)
	must.Step(t, "fan out", s.fanOut)
	must.Step(t, "waiting for several", s.waitForSeveral)
	must.Step(t, "waiting after the answer came as mail", s.waitAfterMail)
	must.Step(t, "asking each other", s.askEachOther)
	must.Step(t, "a pair", func(t *testing.T) { s.loop(t, "one", "two") })
	must.Step(t, "a ring", func(t *testing.T) { s.loop(t, "one", "two", "three") })
	must.Step(t, "out of a sandbox", s.sandbox)
	must.Step(t, "a session is not the owner", s.notOwner)
	must.Step(t, "stopping the daemon", s.stopping)
}

func (s team) restAll(t *testing.T) {
	t.Helper()
	world.MustUntil(t, s.World, bus.ListPeers, bus.Who{}, func(peers []bus.Peer) bool {
		return !slices.ContainsFunc(peers, func(p bus.Peer) bool { return p.Harness != "" && (p.State.InTurn() || p.Unread > 0) })
	})
}

func (s team) askThroughTools(t *testing.T) {
	answer := model.Token()
	s.send(t, "lead", s.Model.Cue(mcp("ask_agent", model.Mail{To: "one", Message: s.Model.Cue(model.Reply{Text: answer})})))
	if !s.Shown(t, answer).Fresh().Of(model.Result).Has(answer) {
		t.Error("the answer was not the tool's result")
	}
	inOrderOnce(t, s.conversation(t, "lead"), answer)
}

func (s team) fanOut(t *testing.T) {
	var commands, answers []string
	var gates []chan struct{}
	for _, worker := range workers {
		answers, gates = append(answers, model.Token()), append(gates, make(chan struct{}))
		task := s.Model.Cue(model.Reply{Text: answers[len(answers)-1], Hold: gates[len(gates)-1]})
		commands = append(commands, "supercode message ask "+worker+" "+task+" --no-wait >/dev/null 2>&1")
	}
	s.send(t, "lead", s.Model.Cue(model.Reply{Shell: strings.Join(commands, "; ")}), "--until", "delivered")
	for i, answer := range answers {
		s.Rests(t, "lead")
		close(gates[i])
		if woken := s.Shown(t, answer); woken.AfterTool() {
			t.Errorf("the answer of %s did not start a turn", workers[i])
		}
	}
	inOrderOnce(t, s.conversation(t, "lead"), answers...)
}

// waitForSeveral has the second answer come first, which must not end the wait for the other.
func (s team) waitForSeveral(t *testing.T) {
	slow, quick, hold := model.Token(), model.Token(), make(chan struct{})
	first, second := s.Model.Cue(model.Reply{Text: slow, Hold: hold}), s.Model.Cue(model.Reply{Text: quick})
	s.send(t, "lead", s.Model.Cue(model.Reply{Shell: fmt.Sprintf("supercode message ask one %s & supercode message ask two %s >/dev/null; wait", first, second)}))
	s.Shown(t, second)
	s.Rests(t, "two")
	close(hold)
	if !s.Shown(t, slow).Fresh().Of(model.Result).Has(slow) {
		t.Error("the slow answer was not the command's result")
	}
	s.restAll(t)
}

func (s team) askEachOther(t *testing.T) {
	both, fromOne, fromTwo := make(chan struct{}), model.Token(), model.Token()
	asks := func(to, answer string) string {
		question := s.Model.CueFunc(func(r model.Request) model.Reply {
			return mcp("send_message", model.Mail{ReplyTo: envelope.IDs(r.Fresh().Text())[0], Message: answer})
		})
		reply := mcp("ask_agent", model.Mail{To: to, Message: question})
		reply.Hold = both
		return s.Model.Cue(reply)
	}
	for name, task := range map[string]string{"one": asks("two", fromTwo), "two": asks("one", fromOne)} {
		s.send(t, name, task)
		s.Shown(t, task)
	}
	close(both)
	s.Shown(t, fromOne)
	s.Shown(t, fromTwo)
	s.restAll(t)
	inOrderOnce(t, s.conversation(t, "one"), fromTwo)
	inOrderOnce(t, s.conversation(t, "two"), fromOne)
}

// loop has each agent pass whatever it gets to the next, for ever.
func (s team) loop(t *testing.T, ring ...string) {
	words := make([]string, len(ring))
	for i := range ring {
		words[i] = model.Token()
	}
	for i := range ring {
		next := (i + 1) % len(ring)
		s.Model.On(words[i], mcp("send_message", model.Mail{To: ring[next], Message: words[next]}))
	}
	s.send(t, ring[0], words[0])
	held := s.held(t)
	s.restAll(t)
	turns := 0
	for _, r := range s.Model.Requests() {
		if !r.Side && slices.ContainsFunc(words, r.Fresh().Has) {
			turns++
		}
	}
	if report := s.show(t, held.ID); turns != hopLimit+1 || !slices.Contains(words, report.Body) || !strings.Contains(held.Reason, "no input from a person") {
		t.Errorf("after %d turns, status has %+v of %+v", turns, held, report)
	}
	s.Must(t, "message", "cancel", held.ID)
}

// held waits for the one held message.
func (s team) held(t *testing.T) bus.Problem {
	t.Helper()
	isHeld := func(p bus.Problem) bool { return p.Kind == bus.HeldProblem }
	stuck := world.MustUntil(t, s.World, bus.ListProblems, bus.None{}, func(stuck []bus.Problem) bool { return slices.ContainsFunc(stuck, isHeld) })
	return stuck[slices.IndexFunc(stuck, isHeld)]
}

func (s team) sandbox(t *testing.T) {
	done := model.Token()
	s.send(t, "one", s.Model.Cue(model.Reply{Shell: "supercode message send lead hello; echo " + done}))
	if output := s.Shown(t, done).Fresh().Text(); !strings.Contains(output, "sandbox") || !strings.Contains(output, "send_message") {
		t.Errorf("inside the sandbox, the CLI said:\n%s", output)
	}
	s.restAll(t)

	order := model.Token()
	s.send(t, "one", s.Model.Cue(mcp("send_message", model.Mail{To: "three", Message: order})))
	held := s.held(t)
	s.restAll(t)
	s.pry(t, held.ID)
	s.NeverTold(t, order)
	if !strings.Contains(held.Reason, "without permission prompts") {
		t.Errorf("status has %+v", held)
	}
	s.Must(t, strings.Fields(held.Remedy)[1:]...)
	if !slices.Contains(envelope.IDs(s.Shown(t, order).Fresh().Text()), held.ID) {
		t.Error("the released message did not arrive")
	}
	s.restAll(t)
}

func (s team) notOwner(t *testing.T) {
	done := model.Token()
	s.send(t, "lead", s.Model.Cue(model.Reply{Shell: "supercode whoami; supercode agent delete one; supercode message send two x --as root; echo " + done}))
	output := s.Shown(t, done).Fresh().Text()
	if !strings.Contains(output, ":agent:lead") || !strings.Contains(output, "only the owner") || !strings.Contains(output, "acts as itself") {
		t.Errorf("the session's commands gave:\n%s", output)
	}
	s.restAll(t)
}

func (s team) stopping(t *testing.T) {
	hold := make(chan struct{})
	work := s.Model.Cue(model.Reply{Text: "all done", Hold: hold})
	id := s.Ask(t, "two", work)
	s.Shown(t, work)
	if refused := s.Run("daemon", "stop"); refused.Code != 2 || !strings.Contains(refused.Stderr, "two") {
		t.Fatalf("with a busy agent, stop gave %v", refused)
	}
	stopping := s.Start("daemon", "stop", "--when-idle")
	close(hold)
	if stopped := stopping.Wait(); stopped.Code != 0 || s.Run("daemon", "status").Code != 5 {
		t.Fatalf("stop gave %v", stopped)
	}
	if report := s.show(t, id); report.Answer != "all done" {
		t.Errorf("the turn's ask is %+v", report)
	}
	if tokens := world.MustJSON[[]bus.Peer](t, s.World, "agent", "list")[0].Tokens; tokens.Input == 0 || tokens.Output == 0 {
		t.Errorf("the lead has used %+v", tokens)
	}
}
