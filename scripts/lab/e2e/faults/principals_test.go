package faults

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// Every route that a client can reach is in one of these. What a session may do on an open one depends on the target, and has its own tests.
var (
	openRoutes = strings.Fields(`
		cmd.message.send cmd.message.ack cmd.message.cancel cmd.message.retry cmd.message.abandon cmd.session.name
		ctl.mailbox.read ctl.runtime.describe ctl.agent.spawn ctl.agent.stop ctl.agent.interrupt harness.v1.sessions.launch_agent
		query.who query.peer query.approvals query.daemon query.message query.thread query.watch query.progress query.status
		query.agent query.agent.output query.agents.check query.history query.usage query.idle`)
	ownersRoutes = strings.Fields(`
		cmd.agent.create cmd.agent.rename cmd.agent.delete cmd.message.release cmd.status.dismiss cmd.launch.record
		cmd.link.listen cmd.link.invite cmd.link.join cmd.link.allow cmd.link.revoke cmd.link.leave cmd.provider.create cmd.provider.revoke
		ctl.agent.change ctl.agent.compact ctl.agent.adopt ctl.agent.remove ctl.daemon.stop ctl.daemon.backup ctl.erase ctl.harness.try
		ctl.runtime.endpoint ctl.runtime.observe ctl.runtime.open ctl.runtime.start ctl.runtime.stop ctl.runtime.reset
		ctl.runtime.input ctl.runtime.interrupt ctl.runtime.respond cmd.trust.revoke query.trusts query.bus query.links query.provider ctl.web.open ctl.web.close`)
)

func declaredRoutes(t *testing.T) (subjects []string) {
	declaration := regexp.MustCompile(`Route\[.*\]\{Subject: "([^"]+)"`)
	for _, file := range must.Get(filepath.Glob("../../../../bus/*.go"))(t) {
		for _, match := range declaration.FindAllStringSubmatch(string(must.Get(os.ReadFile(file))(t)), -1) {
			if !strings.HasPrefix(match[1], "record.") {
				subjects = append(subjects, match[1])
			}
		}
	}
	return subjects
}

func TestEachPrincipalAgainstEachRoute(t *testing.T) {
	t.Parallel()
	declared, listed := declaredRoutes(t), slices.Concat(openRoutes, ownersRoutes)
	slices.Sort(declared)
	slices.Sort(listed)
	if !slices.Equal(declared, listed) {
		t.Fatalf("the routes are\n%q\nand the table has\n%q", declared, listed)
	}
	w := world.ForTest(t)
	w.Must(t, "who")
	c := must.Get(client.Dial(w.State))(t)
	defer c.Close()
	for principal, caller := range map[string]bus.Caller{
		"the owner":            {},
		"a session":            {Session: &bus.Session{Harness: "codex", ID: "thread"}},
		"a session's leftover": {LeftBy: &bus.SessionKey{Harness: "codex", ID: "thread"}},
		"an unknown leftover":  {LeftBy: &bus.SessionKey{Harness: "codex", ID: "other"}},
	} {
		header := nats.Header{bus.CallerHeader: {string(must.Get(json.Marshal(caller))(t))}}
		for _, subject := range listed {
			// A request that is let in gets as far as being read, and so changes nothing.
			want := bus.Invalid
			if caller.InSession() && slices.Contains(ownersRoutes, subject) {
				want = bus.Forbidden
			}
			reply := must.Get(c.Conn().RequestMsgWithContext(world.Context(t), &nats.Msg{Subject: subject, Header: header, Data: []byte("{")}))(t)
			if got := bus.Code(reply.Header.Get(bus.ErrorHeader)); got != want {
				t.Errorf("%s on %s got %q, not %q", principal, subject, got, want)
			}
		}
	}
}
