package embedded

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// idKey is the entry of the metadata of EVENTS that tells it from other logs.
const idKey = "supercode.id"

// store is JetStream with its two streams.
type store struct {
	home          home.Dir
	nats          *server.Server
	conn          *nats.Conn
	lost          fsck.Spans // the events whose loss was accepted
	turnsMaxBytes int64
	failed        <-chan string // a stream had a write error, and takes no more until reopen
	progress      func(text string)
}

// eventsConfig allows deletion, which no other account can ask for.
func eventsConfig(id string) server.StreamConfig {
	return server.StreamConfig{
		Name:               streams.Events,
		Subjects:           []string{bus.LogPrefix + ">"},
		Storage:            server.FileStorage,
		DenyPurge:          true,
		AllowDirect:        true,
		AllowAtomicPublish: true,
		MaxConsumers:       1024,
		Duplicates:         100 * time.Millisecond, // the least: a start reads this much of the log again
		Metadata:           map[string]string{streams.FormatKey: strconv.Itoa(bus.LogFormat), idKey: id},
	}
}

// turnsConfig exempts the stream from SyncAlways. With no maxBytes it has no bound.
func turnsConfig(maxBytes int64) server.StreamConfig {
	return server.StreamConfig{
		Name:        streams.Turns,
		Subjects:    []string{streams.TurnsPrefix + ">"},
		Storage:     server.FileStorage,
		PersistMode: server.AsyncPersistMode,
		MaxBytes:    maxBytes,
		Discard:     server.DiscardOld,
		AllowDirect: true,
		Duplicates:  100 * time.Millisecond,
	}
}

// call makes a request of JetStream's API, and gives the refusal in the answer as an error.
func call[Request, Answer any](ctx context.Context, conn *nats.Conn, subject string, request Request, answer *Answer) error {
	ctx, cancel := context.WithTimeout(ctx, serverTimeout)
	defer cancel()
	data, err := json.Marshal(request)
	if err != nil {
		return err
	}
	reply, err := conn.RequestWithContext(ctx, apiPrefix+subject, data)
	if err != nil {
		return err
	}
	var outcome server.ApiResponse
	if err := errors.Join(json.Unmarshal(reply.Data, &outcome), json.Unmarshal(reply.Data, answer)); err != nil {
		return err
	}
	return outcome.ToError()
}

// configure makes a stream, around any blocks that are there, or with the verb UPDATE changes one.
func (s *store) configure(ctx context.Context, verb string, config server.StreamConfig) (*server.StreamInfo, error) {
	var info server.StreamInfo
	return &info, call(ctx, s.conn, "STREAM."+verb+"."+config.Name, config, &info)
}

func (s *store) info(ctx context.Context, stream string) (*server.StreamInfo, error) {
	var info server.StreamInfo
	return &info, call(ctx, s.conn, "STREAM.INFO."+stream, server.JSApiStreamInfoRequest{}, &info)
}

// start opens the store for the first time in this run, and leaves it in today's format.
func (s *store) start(found *fsck.Report, acceptLoss bool) (*server.StreamInfo, error) {
	ctx := context.Background()
	info, err := s.open(ctx, found)
	if _, damaged := errors.AsType[*fsck.DamageError](err); damaged && acceptLoss {
		// The events are sound, so the fault is in what JetStream keeps beside them.
		info, err = s.reopen(ctx, fsck.RemoveDerived)
	}
	if err != nil {
		return nil, err
	}
	if found.Unrecorded {
		if err := found.Record.Save(s.home); err != nil {
			return nil, err
		}
	}
	if info.Config.Metadata[streams.FormatKey] != strconv.Itoa(bus.LogFormat) {
		if info, err = s.rewrite(ctx, "upgrading the log", eventsConfig(info.Config.Metadata[idKey]), nil); err != nil {
			return nil, fmt.Errorf("the log in %s cannot be upgraded to format %d, and has lost nothing: %w", s.home.Log(), bus.LogFormat, err)
		}
	}
	return info, nil
}

// open gives EVENTS as JetStream has loaded it, once that agrees with what was found on disk.
func (s *store) open(ctx context.Context, found *fsck.Report) (*server.StreamInfo, error) {
	info, err := s.info(ctx, streams.Events)
	if found.Create {
		info, err = s.configure(ctx, "CREATE", eventsConfig(bus.RandomHex(8)))
	}
	// A first start may have been killed after it made the stream.
	if err == nil && (found.Create || found.Unrecorded) {
		err = syncParents(s.home, streams.Path(s.home, streams.Events))
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the log cannot be opened: %w", err)
	}
	if err != nil {
		if notDamage := errors.Join(ctx.Err(), s.home.CheckRoom(0)); notDamage != nil {
			return nil, fmt.Errorf("the log cannot be opened: %w", notDamage)
		}
		return nil, &fsck.DamageError{Home: s.home, Cause: fmt.Sprintf("JetStream cannot load it (%v)", err)}
	}
	if state := info.State; state.LastSeq < found.Last || state.Msgs != state.LastSeq-found.Record.Lost.Count() {
		fsck.Distrust(s.home)
		return nil, &fsck.DamageError{Home: s.home, Cause: fmt.Sprintf("JetStream finds %d of its %d events", state.Msgs, max(state.LastSeq, found.Last))}
	}
	if err := s.openTurns(ctx); err != nil {
		slog.Error("the output of turns is not being kept", "error", err)
	}
	return info, nil
}

// openTurns makes TURNS usable, at the cost of its settings and then of its contents if it must.
func (s *store) openTurns(ctx context.Context) error {
	config := turnsConfig(s.turnsMaxBytes)
	turns, err := s.info(ctx, streams.Turns)
	if err == nil {
		if turns.Config.MaxBytes != config.MaxBytes {
			_, err = s.configure(ctx, "UPDATE", config)
		}
		return err
	}
	if !server.IsNatsErr(err, server.JSStreamNotFoundErr) {
		return err
	}
	if err := fsck.RemoveSettings(s.home, streams.Turns); err == nil {
		if _, err = s.configure(ctx, "CREATE", config); err == nil {
			return nil
		}
	}
	if err := s.home.CheckRoom(0); err != nil {
		return err
	}
	slog.Warn("the output of past turns is damaged, and is dropped")
	if err := os.RemoveAll(streams.Path(s.home, streams.Turns)); err != nil {
		return err
	}
	_, err = s.configure(ctx, "CREATE", config)
	return err
}

// reopen restarts JetStream, which is all that clears a write error. Connections stay as they are.
// Each of whileClosed may change the store's files.
func (s *store) reopen(ctx context.Context, whileClosed ...func(home.Dir) error) (*server.StreamInfo, error) {
	if err := s.nats.ShutdownJetStream(); err != nil {
		return nil, err
	}
	select {
	case <-s.failed:
	default:
	}
	for _, change := range whileClosed {
		if err := change(s.home); err != nil {
			return nil, err
		}
	}
	found, err := fsck.Prepare(s.home, false)
	if err != nil {
		return nil, err
	}
	err = s.nats.EnableJetStream(&server.JetStreamConfig{StoreDir: s.home.Log(), MaxStore: maxStore, MaxMemory: maxMemory, SyncAlways: true})
	if err != nil {
		return nil, err
	}
	return s.open(ctx, found)
}
