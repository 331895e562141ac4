package main

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"supercode/bus"
	"supercode/scripts/lab/world"
)

// bareVariable makes this program a bare JetStream server on that directory.
const bareVariable = "SUPERCODE_BENCH_BARE"

// bare is JetStream in this process, syncing every publish, with nothing of ours around it.
type bare struct {
	server *server.Server
	js     jetstream.JetStream
	events jetstream.Stream
}

// startBare opens the stream EVENTS in dir, made if it is not there.
func startBare(ctx context.Context, dir string) bare {
	srv := must(server.NewServer(&server.Options{DontListen: true, NoSigs: true, NoLog: true, JetStream: true, StoreDir: dir, SyncAlways: true}))
	srv.Start()
	expect(srv.ReadyForConnections(time.Minute), "the bare server did not start")
	js := must(jetstream.New(must(nats.Connect("", nats.InProcessServer(srv), nats.NoReconnect()))))
	events, err := js.Stream(ctx, "EVENTS")
	if err != nil {
		events = must(js.CreateStream(ctx, jetstream.StreamConfig{Name: "EVENTS", Subjects: []string{bus.LogPrefix + ">"}}))
	}
	return bare{srv, js, events}
}

func (b bare) close() {
	b.server.Shutdown()
	b.server.WaitForShutdown()
}

func (b bare) publish(ctx context.Context, body string) {
	must(b.js.Publish(ctx, bus.LogPrefix+"mail.worker.stored", []byte(body)))
}

// spawnBare runs serveBare in a process of its own, and returns once that answers.
func (s *site) spawnBare(dir string) *world.Running {
	cmd := s.Command(s.ctx, must(os.Executable()))
	cmd.Env = append(cmd.Env, bareVariable+"="+dir)
	must(cmd.StdinPipe())
	running := s.Background(cmd)
	check(running.Stdout.Await(s.ctx, "\n"))
	return running
}

// serveBare starts a bare server, says how long its stream is, and waits to be killed.
func serveBare(dir string) {
	b := startBare(context.Background(), dir)
	// After this append, JetStream's index on disk is out of date, as a busy daemon's is when it is killed.
	b.publish(context.Background(), "{}")
	fmt.Println(b.events.CachedInfo().State.Msgs)
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}

// quiet drops Pebble's routine reports.
type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

// replay is the least that any projection does: it decodes each event, and writes two keys for it.
func (b bare) replay(ctx context.Context, dir string) {
	db := must(pebble.Open(dir, &pebble.Options{DisableWAL: true, Logger: quiet{pebble.DefaultLogger}}))
	defer db.Close()
	events := must(must(b.events.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{})).Messages(jetstream.PullMaxMessages(2000)))
	defer events.Stop()
	batch, last := db.NewBatch(), b.events.CachedInfo().State.Msgs
	for seq := uint64(1); seq <= last; seq++ {
		data := must(events.Next(jetstream.NextContext(ctx))).Data()
		var event bus.Event
		check(json.Unmarshal(data, &event))
		check(batch.Set(binary.BigEndian.AppendUint64([]byte("e"), seq), data, nil))
		check(batch.Set(binary.BigEndian.AppendUint64([]byte("m"+event.Mailbox), seq), nil, nil))
		if batch.Len() > 1<<20 || seq == last {
			check(batch.Commit(pebble.NoSync))
			batch.Reset()
		}
	}
}
