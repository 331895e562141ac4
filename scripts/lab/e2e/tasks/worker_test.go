// Package tasks proves, on the real harnesses, that an ask comes back with its real result.
package tasks

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// kind is how the model does a job.
type kind string

const (
	foreground kind = "foreground"
	background kind = "background" // in a command that outlasts the turn
	delegated  kind = "delegated"  // in a subagent
	nested     kind = "nested"     // by asking another agent
)

const interim = "I will report."

// job is the work of one ask. Its side effect is a line in a file.
type job struct {
	name string
	kind kind
	// peer is the agent that a nested job asks, and part is the job that it asks for.
	peer string
	part *job
	// midway, if set, runs once, when the job's command has returned and before the model goes on.
	midway func() model.Reply
	once   sync.Once
	// before is a command that the job's own waits for.
	before string
}

func (j *job) result() string { return "The result of " + j.name + "." }

// team is a world whose model works as real ones do: it starts a job, ends its turn while that runs, and reports what it finds when it is woken.
type team struct {
	*world.World
	mu   sync.Mutex
	jobs map[string]*job
}

func newTeam(t *testing.T, harnesses ...string) *team {
	w := &team{World: world.ForTest(t, harnesses...), jobs: map[string]*job{}}
	w.Model.Script(w.think)
	return w
}

var jobName = regexp.MustCompile(`job[0-9a-f]{8}`)

func (w *team) newJob(k kind, peer string) *job {
	j := &job{name: "job" + bus.RandomHex(4), kind: k, peer: peer, before: "true"}
	if k != foreground {
		j.before = "sleep 1"
	}
	if k == nested {
		j.part = w.newJob(foreground, "")
		j.part.before = "sleep 2"
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs[j.name] = j
	return j
}

// change changes a job that the model can see already.
func (w *team) change(edit func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	edit()
}

func (w *team) atMidway(j *job, reply func() model.Reply) { w.change(func() { j.midway = reply }) }

// effects counts how often a job has been done.
func (w *team) effects(j *job) int {
	if j.part != nil {
		return w.effects(j.part)
	}
	text, _ := os.ReadFile(w.Workspace + "/" + j.name) // there is none before the first
	return strings.Count(string(text), "\n")
}

func (w *team) think(r model.Request) model.Reply {
	if cued := w.Model.Play(r); r.Side || cued.Text != "" || cued.Shell != "" || cued.MCP.Name != "" || cued.Status != 0 || len(cued.Calls) > 0 {
		return cued
	}
	j := w.subject(r)
	if j == nil {
		return model.Reply{}
	}
	subagent := !r.Has("<mail ")
	done := w.effects(j) > 0 && (j.part == nil || r.Has(j.part.result()))
	switch {
	case done && j.midway != nil:
		reply := model.Reply{Text: j.result()}
		j.once.Do(func() { reply = j.midway() })
		return reply
	case done:
		return model.Reply{Text: j.result()}
	case !begun(r, j) || j.kind == delegated && !subagent && subagentFailed(r, j) ||
		r.Fresh().Has("Check what was done") || r.Fresh().Has("check what was done") && j.kind == foreground:
		return w.begin(r, j, subagent)
	}
	return model.Reply{Text: interim}
}

func begun(r model.Request, j *job) bool {
	return strings.Contains(r.Of(model.ToolCall).Text(), j.name)
}

// subagentFailed reports whether the model has been told that the job's subagent has ended, as at a limit, since it last began one.
func subagentFailed(r model.Request, j *job) bool {
	for _, item := range slices.Backward(r.Items) {
		if item.Role == model.ToolCall && strings.Contains(item.Text, j.name) {
			break
		}
		if strings.Contains(item.Text, `Agent "`+j.name+`" failed`) {
			return true
		}
	}
	return r.Fresh().Has("Nothing that you began for it is running")
}

// subject gives the job that the latest input is about: one that is new, or else the last that it names, by its name or by its ask's id.
func (w *team) subject(r model.Request) *job {
	w.mu.Lock()
	defer w.mu.Unlock()
	all := r.Text()
	asked := map[string]string{}
	for _, id := range envelope.IDs(all) {
		if mail, _ := envelope.Open(all, id); strings.HasPrefix(mail.Body, "Do job") {
			asked[id] = jobName.FindString(mail.Body)
		}
	}
	mine := func(name string) bool {
		return len(asked) == 0 || slices.Contains(slices.Collect(maps.Values(asked)), name)
	}
	for _, name := range jobName.FindAllString(r.Fresh().Text(), -1) {
		if j := w.jobs[name]; j != nil && mine(name) && !begun(r, j) {
			return j
		}
	}
	for _, item := range slices.Backward(r.Items) {
		for id, name := range asked {
			if strings.Contains(item.Text, "your answer to "+id) || strings.Contains(item.Text, "mail "+id+" failed") {
				return w.jobs[name]
			}
		}
		for _, name := range slices.Backward(jobName.FindAllString(item.Text, -1)) {
			for _, j := range w.jobs {
				if (j.name == name || j.part != nil && j.part.name == name) && mine(j.name) {
					return j
				}
			}
		}
	}
	return nil
}

func (w *team) begin(r model.Request, j *job, subagent bool) model.Reply {
	command := fmt.Sprintf("%s; echo done >> %s/%s", j.before, w.Workspace, j.name)
	call := func(namespace, name, format string, args ...any) model.Reply {
		return model.Reply{Calls: []model.Call{{Namespace: namespace, Name: name, Input: fmt.Sprintf(format, args...)}}}
	}
	switch codex := r.API == model.Responses; {
	case j.kind == foreground || subagent:
		return model.Reply{Shell: command}
	case j.kind == nested:
		input := fmt.Sprintf(`{"to":%q,"message":"Do %s, for %s.","timeout_seconds":0.2}`, j.peer, j.part.name, j.name)
		return model.Reply{MCP: model.Call{Name: "ask_agent", Input: input}}
	case j.kind == background && codex:
		return call("", "exec_command", `{"cmd":%q,"yield_time_ms":250}`, command)
	case j.kind == background:
		return call("", "Bash", `{"run_in_background":true,"description":%q,"command":%q}`, j.name, model.FreeShell+" '"+command+"'")
	case codex:
		return call("multi_agent_v1", "spawn_agent", `{"message":"Look into %s."}`, j.name)
	}
	return call("", "Agent", `{"description":%q,"prompt":"Look into %[1]s.","subagent_type":"general-purpose"}`, j.name)
}

func (w *team) ask(t *testing.T, to string, j *job) string { return w.Ask(t, to, "Do "+j.name+".") }

// answered waits for an ask's answer, which must be the job's result, from work that was done once.
func (w *team) answered(t *testing.T, id string, j *job) bus.Report {
	t.Helper()
	report := world.MustUntil(t, w.World, bus.ShowMessage, bus.Lookup{ID: id}, func(r bus.Report) bool { return r.State == bus.Answered || r.State == bus.MailFailed })
	if report.Answer != j.result() || w.effects(j) != 1 {
		t.Errorf("the %s %s was done %d times, and is %s with %q: %s", j.kind, j.name, w.effects(j), report.State, report.Answer, report.Reason)
	}
	return report
}
