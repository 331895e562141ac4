package world

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
)

// EventLog opens the stream EVENTS as another program would. The caller closes the connection.
func (w *World) EventLog(ctx context.Context) (jetstream.Stream, *nats.Conn, error) {
	access, err := JSON[bus.Access](w, "bus", "env")
	if err != nil {
		return nil, nil, err
	}
	conn, err := nats.Connect(access.URL, nats.UserInfo(access.User, access.Password), nats.Timeout(Patience))
	if err != nil {
		return nil, nil, err
	}
	js, err := jetstream.NewWithAPIPrefix(conn, access.JetStreamPrefix)
	if err != nil {
		return nil, conn, err
	}
	log, err := js.Stream(ctx, "EVENTS")
	return log, conn, err
}

// writeRecords saves what the model was told and what the daemon logged, for whoever looks into a failure.
func (w *World) writeRecords() error {
	var requests bytes.Buffer
	for _, r := range w.Model.Requests() {
		fmt.Fprintf(&requests, "%s side=%t refused=%t %.2000q\n", r.At.Format(time.RFC3339Nano), r.Side, r.Refused, r.Fresh().Text())
	}
	err := write(w.Dir+"/requests.txt", requests.String())
	if !w.daemonRuns() {
		return err
	}
	events, readErr := w.events()
	return errors.Join(err, readErr, write(w.Dir+"/events.jsonl", events))
}

func (w *World) events() (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	log, conn, err := w.EventLog(ctx)
	defer conn.Close()
	if err != nil {
		return "", err
	}
	var lines bytes.Buffer
	for seq := range log.CachedInfo().State.LastSeq {
		event, err := log.GetMsg(ctx, seq+1)
		if err != nil {
			return lines.String(), err
		}
		fmt.Fprintf(&lines, "%s\n", event.Data)
	}
	return lines.String(), nil
}
