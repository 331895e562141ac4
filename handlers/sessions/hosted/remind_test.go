package hosted

import (
	"context"
	"strings"
	"testing"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/bus/sys/home"
	"supercode/handlers/harness"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

// steerable accepts every input, and takes none.
type steerable struct {
	harness.Conn
	given []string
}

func (*steerable) Capabilities() bus.Capabilities { return harness.AllCapabilities() }

func (s *steerable) Submit(_ context.Context, in harness.Input) (bus.Outcome, error) {
	s.given = append(s.given, envelope.IDs(in.Text)...)
	return bus.Steered, nil
}

func TestLostMailReturnsABatchAtATime(t *testing.T) {
	store := must.Get(projections.Open(home.Dir(t.TempDir()).Projections(), projections.Origin{}))(t)
	defer store.Close()
	conn := &steerable{}
	r := &runtime{Host: &Host{Options: Options{Store: store}}, ctx: t.Context(), conn: conn, turn: &turn{}}
	tx := store.Begin()
	defer tx.Close()
	must.Pass(t, tx.Apply(1, bus.Event{Type: bus.AgentCreated, Mailbox: "worker", Agent: &bus.Agent{ID: "worker", Name: "worker", Harness: "pi"}}))
	for i := range uint64(4) {
		m := bus.Message{ID: bus.NewMessageID(), ToMailbox: "worker", State: bus.Stored, Body: strings.Repeat("x", bus.MaxShownBody)}
		must.Pass(t, tx.Apply(2+i, bus.Event{Type: bus.MailStored, Mailbox: "worker", Message: &m}))
		r.lost.mail = append(r.lost.mail, m.ID)
	}
	must.Pass(t, tx.Commit())

	for _, want := range []int{2, 4} {
		r.remindTurn()
		r.remindTurn()
		if len(conn.given) != want {
			t.Fatalf("the harness was given %d messages, want %d", len(conn.given), want)
		}
		r.resolve(r.submitted[0].ID)
	}
}
