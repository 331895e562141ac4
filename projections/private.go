package projections

import (
	"path/filepath"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// Home is the state directory that the store is in, which also has the private files that events name.
func (s *Store) Home() home.Dir { return home.Dir(filepath.Dir(s.dir)) }

// PrivateFiles names those that a mailbox still uses.
func (v *View) PrivateFiles(mailbox string) (names []string) {
	b, _ := v.Mailbox(mailbox)
	if b.Agent != nil && !b.Deleted && b.Agent.ArgsFile != "" {
		names = append(names, b.Agent.ArgsFile)
	}
	if file := b.Delivery.Stall.File; file != "" {
		names = append(names, file)
	}
	for _, approval := range v.ApprovalsOf(b) {
		names = append(names, approval.File)
	}
	return names
}

// WithArgs gives an agent with its arguments.
func (v *View) WithArgs(agent bus.Agent) (bus.Agent, error) { return v.store.Home().WithArgs(agent) }

// WholeApproval gives a request with what it asks. An event of format 1 has that in itself.
func (v *View) WholeApproval(logged bus.Approval) bus.Approval {
	if logged.File == "" {
		return logged
	}
	var asked bus.Approval
	if err := home.ReadPrivate(v.store.Home(), logged.Mailbox, logged.File, &asked); err != nil {
		asked.Summary = "(what it asks cannot be read: " + err.Error() + ")"
	}
	logged.Summary, logged.Request, logged.File = asked.Summary, asked.Request, ""
	return logged
}

// StalledCall gives the last tool call of a mailbox's stalled turn, or "".
func (v *View) StalledCall(b Mailbox) string {
	call := b.Delivery.Stall.LastTool
	if file := b.Delivery.Stall.File; file != "" {
		_ = home.ReadPrivate(v.store.Home(), b.ID, file, &call) // the tool's name will do
	}
	return call
}
