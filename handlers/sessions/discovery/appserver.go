package discovery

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

// AppServer is the door into sessions whose survey is a harness.Injector. It needs a Guard.
func (p *Presence) AppServer() Door { return appServer{p} }

type appServer struct{ *Presence }

func (a appServer) Hand(ctx context.Context, delivery bus.Delivery) error {
	var injector harness.Injector
	if s := a.siteOf(delivery.Session); s != nil {
		injector, _ = s.survey.(harness.Injector)
	}
	if injector == nil {
		return fmt.Errorf("the app-server of %s is out of reach; see `supercode doctor`", delivery.Session.Home)
	}
	ctx, cancel := context.WithTimeout(ctx, handLimit)
	defer cancel()
	outcome, err := injector.Deliver(ctx, delivery.Session, harness.Input{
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
