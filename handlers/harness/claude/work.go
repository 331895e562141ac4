package claude

import (
	"cmp"
	"regexp"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

// wakeupID stands for the timer that ScheduleWakeup sets. Its result gives no id, and each call replaces the last.
const wakeupID = "wakeup"

// toolReport is what we read of a tool's structured result, which the stream and the transcript both carry.
type toolReport struct {
	Status string `json:"status"`

	Command     string `json:"backgroundTaskId"` // Bash
	Agent       string `json:"agentId"`          // Agent
	Resumed     string `json:"resumedAgentId"`   // SendMessage
	Task        string `json:"taskId"`           // Monitor and Workflow
	Timeout     *int64 `json:"timeoutMs"`        // Monitor
	Persistent  bool   `json:"persistent"`
	StoppedTask string `json:"task_id"` // TaskStop
	StoppedType string `json:"task_type"`

	Job           string  `json:"id"` // CronCreate and CronDelete
	Schedule      string  `json:"humanSchedule"`
	Recurring     bool    `json:"recurring"`
	WakeupAt      float64 `json:"scheduledFor"` // ScheduleWakeup
	WakeupStopped bool    `json:"stopped"`
	WakeupDeleted bool    `json:"endedLoopWakeup"`
}

var backgroundedCall = regexp.MustCompile(`^MCP tool "[^\n]*? moved to the background as task (\w+)`)

// workOf gives the WorkBegan and WorkEnded that a tool's result stands for. It goes by the result's
// shape, since a transcript may be read from after the call; call is then empty.
func workOf(call bus.Tool, output string, r toolReport) []harness.Event {
	began := func(id string, kind bus.WorkKind) []harness.Event {
		return []harness.Event{{Output: bus.Output{Kind: harness.WorkBegan}, Work: &bus.Work{ID: id, Kind: kind}}}
	}
	stopped := func(id string) []harness.Event { return []harness.Event{workEnded(id, true)} }
	if match := backgroundedCall.FindStringSubmatch(output); match != nil {
		return began(match[1], bus.CommandWork)
	}
	switch {
	case strings.HasPrefix(call.Name, "mcp__"):
	case r.Command != "":
		return began(r.Command, bus.CommandWork)
	case r.Resumed != "":
		return began(r.Resumed, bus.SubagentWork)
	case strings.HasSuffix(r.Status, "_launched") && cmp.Or(r.Agent, r.Task) != "":
		return began(cmp.Or(r.Agent, r.Task), bus.SubagentWork)
	case r.Task != "" && r.Persistent:
		return began(r.Task, bus.RecurringWork)
	case r.Task != "" && r.Timeout != nil:
		return began(r.Task, bus.CommandWork)
	case r.StoppedTask != "" && r.StoppedType != "":
		return stopped(r.StoppedTask)
	case r.WakeupStopped, r.WakeupDeleted:
		return stopped(wakeupID)
	case r.WakeupAt > 0:
		return append(stopped(wakeupID), began(wakeupID, bus.TimerWork)...)
	case r.Job != "" && r.Recurring:
		return began(r.Job, bus.RecurringWork)
	case r.Job != "" && r.Schedule != "":
		return began(r.Job, bus.TimerWork)
	case r.Job != "" && strings.HasPrefix(output, "Cancelled job"):
		return stopped(r.Job)
	}
	return nil
}

func workEnded(id string, read bool) harness.Event {
	return harness.Event{Output: bus.Output{Kind: harness.WorkEnded}, Work: &bus.Work{ID: id, Read: read}}
}

// notice is an input with which Claude Code tells its model of background work.
type notice struct {
	work  string
	text  string
	final bool // the work is over: this is no monitor's event, nor a subagent's report while its own commands run
}

const noticeTag = "<task-notification>"

var noticeTask = regexp.MustCompile(`<task-id>([^<]+)</task-id>`)

// noticesIn gives the notices of which a text consists. Anybody can write the tags, so the caller must know that Claude Code did.
func noticesIn(text string) (notices []notice) {
	if !strings.HasPrefix(text, noticeTag) {
		return nil
	}
	for part := range strings.SplitAfterSeq(text, "</task-notification>\n") {
		// What follows the head is a command's or a subagent's own words.
		head, _, _ := strings.Cut(part, "<result>")
		head, event, _ := strings.Cut(head, "<event>")
		final := strings.Contains(head, "<status>") && !strings.Contains(head, "the result below may be interim") ||
			strings.Contains(event, "[Monitor expired") || strings.Contains(event, "[Monitor stopped")
		for _, match := range noticeTask.FindAllStringSubmatch(head, -1) {
			notices = append(notices, notice{work: match[1], text: part, final: final})
		}
	}
	return notices
}

// events gives the events of a notice that has entered the conversation.
func (n notice) events(joins bool) []harness.Event {
	taken := harness.Event{Output: bus.Output{Kind: bus.InputTaken, Text: n.text, Joins: joins}, Work: &bus.Work{ID: n.work}}
	if n.final {
		return []harness.Event{workEnded(n.work, false), taken}
	}
	return []harness.Event{taken}
}

// unheardEnds gives the events of notices that a hook has kept from the model. No others will follow.
func unheardEnds(text string) (events []harness.Event) {
	for _, n := range noticesIn(text) {
		if n.final {
			events = append(events, workEnded(n.work, true))
		}
	}
	return events
}
