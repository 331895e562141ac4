package provider

import (
	"context"
	"errors"
	"os"
	"sync"
	"testing"

	"supercode/bus"
	"supercode/bus/client"
	"supercode/bus/embedded"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/bus/turnlog"
	"supercode/handlers/api/turns"
	"supercode/handlers/commands"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
	"supercode/projections"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/remote"
)

// rig is a Server over the real log, writer and turn log, for output that no real harness can be made to give.
// It starts no process: an input's turn is whatever play holds.
type rig struct {
	*Server
	app  remote.Client
	mu   sync.Mutex
	play []bus.Output
}

func newRig(t testing.TB, turnsMaxBytes int64) *rig {
	dir := home.Dir(t.TempDir())
	server := must.Have(embedded.Start(embedded.Options{Home: dir, TurnsMaxBytes: turnsMaxBytes}))
	conn := must.Have(server.Connect("test"))
	store := must.Have(projections.Open(dir.Projections(), projections.Origin{Log: server.Log().ID()}))
	output, c := must.Have(turnlog.Open(conn, dir)), client.New(conn)
	writer := commands.NewWriter(server.Log(), store, conn, home.DefaultConfig())
	mux := service.NewMux(conn, func(bus.Caller) error { return nil })
	writer.Serve(mux, c, all.Find)
	r := &rig{Server: New(mux, Options{Home: dir, Store: store, Client: c, Turns: turns.Turns{Home: dir, Store: store, Client: c, Cues: must.Have(service.NewCues(conn)), Output: output}, Base: harness.Base{UserHome: t.TempDir()}, FindHarness: all.Find})}
	service.Handle(mux, bus.SubmitInput, r.submit)

	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { _ = writer.Run(ctx) })
	running.Go(func() { _ = r.Run(ctx) })
	t.Cleanup(func() {
		stop()
		running.Wait()
		mux.Close()
		output.Close()
		store.Close()
		server.Close()
	})
	settings := []byte("[provider]\nrecap = 'excerpt'\n")
	if err := errors.Join(os.WriteFile(dir.Path("config.toml"), settings, 0o600), writer.Introduce(ctx, "test", "owner")); err != nil {
		t.Fatal(err)
	}
	made := must.Have(r.createKey(ctx, bus.Caller{}, bus.KeyRequest{Tenant: "test", Harness: "codex"}))
	r.app = remote.Client{URL: made.URL, Key: made.Secret}
	return r
}

func (r *rig) newAgent() string {
	return must.Have(r.app.Call(context.Background(), "agent.create", remote.Params{Name: bus.RandomHex(8)})).ID
}

func (r *rig) submit(_ context.Context, _ bus.Caller, in bus.Input) (bus.Accepted, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.appendTurn(must.Have(bus.ParseAddress(in.Name)).ID, in, r.play)
	return bus.Accepted{ID: in.ID}, nil
}

func (r *rig) appendTurn(mailbox string, in bus.Input, middle []bus.Output) {
	outputs := []bus.Output{{Kind: bus.TurnBegan, Input: in.ID}, {Kind: bus.InputTaken, Input: in.ID, Text: in.Text}}
	for _, out := range append(append(outputs, middle...), bus.Output{Kind: bus.TurnEnded, End: &bus.Turn{Status: bus.TurnCompleted}}) {
		out.Turn = "t-" + in.ID
		r.Turns.Output.Append(mailbox, out)
	}
}

func (r *rig) turn(agent, text string, play []bus.Output) (remote.Events, error) {
	r.mu.Lock()
	r.play = play
	r.mu.Unlock()
	return r.app.Turn(context.Background(), remote.Params{AgentID: agent, TurnID: text, Message: remote.Message{Text: text}})
}
