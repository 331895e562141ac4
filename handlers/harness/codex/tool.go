package codex

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"supercode/bus"
	"supercode/handlers/harness"
)

var (
	patchedFile   = regexp.MustCompile(`(?m)^\*\*\* (?:Add|Update|Delete) File: (.+)$`)
	scriptCommand = regexp.MustCompile(`exec_command\(\s*\{\s*"?cmd"?\s*:\s*("(?:[^"\\]|\\.)*")`)
	// resultHeader is what Codex puts above the output of a command, a script or an MCP tool.
	resultHeader = regexp.MustCompile(`^(?:(?:Chunk ID|Wall time|Process |Script |Exit code|Original token count).*\n)+Output:\n{0,2}`)
	exitCode     = regexp.MustCompile(`(?m)^(?:Process exited with code|Exit code:) (-?\d+)$`)
)

// call gives the tool call that a response item is.
func (r record) call() *bus.Tool {
	p := r.Payload
	tool := &bus.Tool{ID: cmp.Or(p.Call, p.ID), Name: cmp.Or(p.Name, strings.TrimSuffix(p.Type, "_call"))}
	if strings.HasPrefix(p.Namespace, "mcp__") {
		tool.Name = strings.TrimSuffix(p.Namespace, "__") + "__" + p.Name
	}
	switch arguments := []byte(harness.Parse[string](p.Arguments)); {
	case json.Valid(arguments):
		tool.Input = arguments
	case p.Action != nil:
		tool.Input = p.Action
	case p.Arguments != nil && len(arguments) == 0:
		tool.Input = p.Arguments
	default: // a script, a patch, or arguments that the model got wrong
		tool.Input, _ = json.Marshal(map[string]string{"input": p.Input + string(arguments)}) // strings always marshal
		tool.Title = titleOfText(p.Input)
	}
	return tool
}

// titleOfText names the files of a patch, or the commands of a script.
func titleOfText(input string) string {
	var names []string
	for _, file := range patchedFile.FindAllStringSubmatch(input, -1) {
		names = append(names, file[1])
	}
	for _, command := range scriptCommand.FindAllStringSubmatch(input, -1) {
		names = append(names, harness.Parse[string]([]byte(command[1])))
	}
	return strings.Join(names, ", ")
}

func toolEvent(kind bus.OutputKind, tool *bus.Tool) harness.Event {
	return harness.Event{Output: bus.Output{Kind: kind, Tool: tool}}
}

// toolStarted also ends a call that the model's provider has run itself, such as a web search.
func (r record) toolStarted() []harness.Event {
	call := r.call()
	events := []harness.Event{toolEvent(bus.ToolStarted, call)}
	if r.Payload.Call == "" {
		events = append(events, toolEvent(bus.ToolEnded, &bus.Tool{ID: call.ID, Name: call.Name}))
	}
	return events
}

// callBefore gives a call of the turn at offset, and the item that it has become, if any.
func (path rollout) callBefore(offset int64, id string) (call *bus.Tool, done item) {
	for r := range path.turnBefore(offset, `"`+id+`"`) {
		if r.item().ID == id {
			done = r.item()
		}
		if r.isCall() && r.Payload.Call == id {
			return r.call(), done
		}
	}
	return &bus.Tool{ID: id}, done
}

// toolEnded gives a result as the model gets it, less its header.
func (path rollout) toolEnded(r record) []harness.Event {
	call, done := path.callBefore(r.start, r.Payload.Call)
	text := r.Payload.Output.text()
	header := resultHeader.FindString(text)
	result := &bus.Tool{
		ID: call.ID, Name: call.Name, Output: text[len(header):],
		Failed: done.Status == "failed" || done.Status == "declined" || strings.HasPrefix(header, "Script failed") ||
			header == "" && strings.Contains(text, "aborted by user"),
	}
	if code := exitCode.FindStringSubmatch(header); code != nil && code[1] != "0" {
		result.Title, result.Failed = "Exit code "+code[1], true
	} else if strings.Contains(header, " running with ") {
		result.Title = "Still running"
	}
	return slices.Concat([]harness.Event{toolEvent(bus.ToolEnded, result)}, scriptWork(call, header))
}
