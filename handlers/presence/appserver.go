package presence

import (
	"context"
	"errors"
	"fmt"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/handlers/harness"
)

// handLimit bounds one hand-over to a harness's own server.
const handLimit = 30 * time.Second

// AppServer is the door into sessions whose survey is a harness.Messenger. It needs a Guard.
func (p *Presence) AppServer() Door { return appServer{p} }

type appServer struct{ *Presence }

func (a appServer) Hand(ctx context.Context, delivery bus.Delivery) error {
	var messenger harness.Messenger
	if s := a.siteOf(delivery.Session); s != nil {
		messenger, _ = s.survey.(harness.Messenger)
	}
	if messenger == nil {
		return fmt.Errorf("the app-server of %s is out of reach; see `supercode doctor`", delivery.Session.Home)
	}
	ctx, cancel := context.WithTimeout(ctx, handLimit)
	defer cancel()
	outcome, err := messenger.Deliver(ctx, delivery.Session, harness.Input{
		ID:        bus.RandomHex(12),
		Text:      envelope.Render(delivery.Messages, delivery.More, envelope.ToolsOrShell, time.Now()),
		SteerOnly: delivery.Mode == bus.Queue,
	})
	if errors.Is(err, harness.ErrIdle) || errors.Is(err, harness.ErrNoSession) {
		a.refresh(delivery.Session)
		return bus.ErrStale
	}
	if err != nil {
		return err
	}
	receipts := bus.Receipt{State: bus.Handed, Door: bus.AppServerDoor, Outcome: outcome}.For(delivery.IDs())
	return record(a.Presence, bus.RecordReceipts, receipts)
}
