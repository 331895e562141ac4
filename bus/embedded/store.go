package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// The metadata of EVENTS.
const (
	formatKey = "supercode.format"
	idKey     = "supercode.id"
)

// store is JetStream with its two streams.
type store struct {
	home          home.Dir
	nats          *server.Server
	conn          *nats.Conn
	turnsMaxBytes int64
	failed        <-chan string // a stream had a write error, and takes no more until reopen
}

func streamDir(dir home.Dir, stream string, names ...string) string {
	return filepath.Join(dir.Log(), server.JetStreamStoreDir, privateAccount, "streams", stream, filepath.Join(names...))
}

// open gives EVENTS as JetStream has loaded it, once that agrees with what was found on disk.
func (s *store) open(ctx context.Context, found *survey) (*jetstream.StreamInfo, error) {
	js, err := jetstream.New(s.conn)
	if err != nil {
		return nil, err
	}
	events, err := js.Stream(ctx, streams.Events)
	if found.create {
		events, err = createEvents(ctx, js)
	}
	// A first start may have been killed after it made the stream.
	if err == nil && (found.create || found.unrecorded) {
		err = syncSettings(s.home, streamDir(s.home, streams.Events))
	}
	if err != nil {
		if blameless := errors.Join(ctx.Err(), s.home.CheckRoom(0)); blameless != nil {
			return nil, fmt.Errorf("the log cannot be opened: %w", blameless)
		}
		return nil, &DamageError{Home: s.home, Cause: fmt.Sprintf("JetStream cannot load it (%v)", err)}
	}
	info := events.CachedInfo()
	if state := info.State; state.LastSeq < found.last || state.Msgs != state.LastSeq-found.record.Lost.count() {
		forgetBlocks(s.home)
		return nil, &DamageError{Home: s.home, Cause: fmt.Sprintf("JetStream finds %d of its %d events", state.Msgs, max(state.LastSeq, found.last))}
	}
	if err := s.openTurns(ctx, js); err != nil {
		slog.Error("the output of turns is not being kept", "error", err)
	}
	return info, nil
}

// createEvents makes the stream, around any blocks that are there.
func createEvents(ctx context.Context, js jetstream.JetStream) (jetstream.Stream, error) {
	return js.CreateStream(ctx, jetstream.StreamConfig{
		Name:         streams.Events,
		Subjects:     []string{bus.LogPrefix + ">"},
		Storage:      jetstream.FileStorage,
		DenyDelete:   true,
		DenyPurge:    true,
		AllowDirect:  true,
		MaxConsumers: 1024,
		Duplicates:   100 * time.Millisecond, // the least: a start reads this much of the log again
		Metadata:     map[string]string{formatKey: strconv.Itoa(bus.LogFormat), idKey: bus.RandomHex(8)},
	})
}

// openTurns makes TURNS usable, at the cost of its settings and then of its contents if it must.
func (s *store) openTurns(ctx context.Context, js jetstream.JetStream) error {
	config := jetstream.StreamConfig{
		Name:        streams.Turns,
		Subjects:    []string{streams.TurnsPrefix + ">"},
		Storage:     jetstream.FileStorage,
		PersistMode: jetstream.AsyncPersistMode,
		MaxBytes:    s.turnsMaxBytes,
		Discard:     jetstream.DiscardOld,
		AllowDirect: true,
		Duplicates:  100 * time.Millisecond,
	}
	turns, err := js.Stream(ctx, streams.Turns)
	if err == nil {
		if turns.CachedInfo().Config.MaxBytes != config.MaxBytes {
			_, err = js.UpdateStream(ctx, config)
		}
		return err
	}
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	if err := removeSettings(s.home, streams.Turns); err == nil {
		if _, err = js.CreateStream(ctx, config); err == nil {
			return nil
		}
	}
	if err := s.home.CheckRoom(0); err != nil {
		return err
	}
	slog.Warn("the output of past turns is damaged, and is dropped")
	if err := os.RemoveAll(streamDir(s.home, streams.Turns)); err != nil {
		return err
	}
	_, err = js.CreateStream(ctx, config)
	return err
}

// reopen restarts JetStream, which is all that clears a write error. Connections stay as they are.
// Meanwhile it removes the files of EVENTS that are named in discard.
func (s *store) reopen(ctx context.Context, discard ...string) (*jetstream.StreamInfo, error) {
	if err := s.nats.ShutdownJetStream(); err != nil {
		return nil, err
	}
	select {
	case <-s.failed:
	default:
	}
	for _, name := range discard {
		if err := os.RemoveAll(streamDir(s.home, streams.Events, name)); err != nil {
			return nil, err
		}
	}
	found, err := prepare(s.home, false)
	if err != nil {
		return nil, err
	}
	err = s.nats.EnableJetStream(&server.JetStreamConfig{StoreDir: s.home.Log(), MaxStore: maxStore, MaxMemory: maxMemory})
	if err != nil {
		return nil, err
	}
	return s.open(ctx, found)
}

func removeSettings(dir home.Dir, stream string) error {
	return errors.Join(os.RemoveAll(streamDir(dir, stream, server.JetStreamMetaFile)), os.RemoveAll(streamDir(dir, stream, server.JetStreamMetaFileSum)))
}
