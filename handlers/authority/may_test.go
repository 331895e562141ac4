package authority_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/handlers/authority"
	"supercode/projections"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/state"
)

// The team is lead, its worker and that one's helper. Only "free" and "open" run without prompts.
func TestEachPrincipalAgainstEachAction(t *testing.T) {
	s := state.New(t)
	principals := map[string]bus.Caller{
		"owner":    {},
		"lead":     s.Host(bus.Agent{Name: "lead"}),
		"worker":   s.Host(bus.Agent{Name: "worker", Parent: "lead"}),
		"helper":   s.Host(bus.Agent{Name: "helper", Parent: "worker"}),
		"peer":     s.Host(bus.Agent{Name: "peer"}),
		"free":     s.Host(bus.Agent{Name: "free", Promptless: true}),
		"leftover": {LeftBy: &bus.SessionKey{Harness: "codex", ID: "s-peer"}},
		"unknown":  {LeftBy: &bus.SessionKey{Harness: "codex", ID: "other"}},
	}
	s.Host(bus.Agent{Name: "open", Promptless: true, AcceptFrom: []string{"lead"}})
	sent, fromFree := s.Send("peer", "worker", "x", nil), s.Send("free", "peer", "x", nil)
	held := s.Send("peer", "free", "x", &bus.Receipt{State: bus.Held, Guard: bus.PermissionGuard})

	rows := []struct {
		act           authority.Action
		mailbox, mail string
		allowed       string
	}{
		{authority.Administer, "", "", "owner"},
		{authority.Observe, "helper", "", "owner lead worker helper"},
		{authority.Observe, "peer", "", "owner peer leftover"},
		{authority.Manage, "helper", "", "owner worker"},
		{authority.Name, "worker", "", "owner worker"},
		{authority.Spawn, "", "", "owner lead worker peer free leftover"},
		{authority.ChooseSettings, "", "", "owner"},
		{authority.Employ, "free", "", "owner free"},
		{authority.Send, "free", "", "owner free"},
		{authority.Send, "free", fromFree, "owner free peer leftover"},
		{authority.Send, "open", "", "owner free lead"},
		{authority.ReadMail, "", sent, "owner lead worker peer leftover"},
		{authority.ReadMail, "", held, "owner peer free leftover"},
		{authority.ReadText, "", sent, "owner lead worker peer leftover"},
		{authority.ReadText, "", held, "owner peer leftover"},
		{authority.Cancel, "", sent, "owner peer leftover"},
		{authority.Retry, "", sent, "owner peer leftover"},
		{authority.Retry, "", held, "owner"},
		{authority.Abandon, "", sent, "owner peer leftover"},
	}
	must.Get(projections.Look(s.Store, func(v *projections.View) (none bus.None) {
		for i, row := range rows {
			target := authority.Target{MaxDepth: 2}
			target.Mailbox, _ = v.Mailbox(row.mailbox)
			target.Mail, _ = v.Mail(row.mail)
			for name, caller := range principals {
				err := authority.May(v, authority.Of(v, caller), row.act, target)
				if (err == nil) != slices.Contains(strings.Fields(row.allowed), name) {
					t.Errorf("row %d gives %s: %v", i, name, err)
				}
				if err != nil && bus.CodeOf(err) != bus.Forbidden && !errors.Is(err, authority.ErrNeedsConsent) {
					t.Errorf("row %d refuses %s with the code %s", i, name, bus.CodeOf(err))
				}
			}
		}
		return none
	}))(t)
}
