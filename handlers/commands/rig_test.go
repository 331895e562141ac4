package commands

import (
	"context"
	"errors"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"supercode/handlers/delivery"

	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/harness/all"
	"supercode/projections"
	"supercode/scripts/lab/must"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// memoryLog is a Log whose next append can be made to fail half-way.
type memoryLog struct {
	mu      sync.Mutex
	records []bus.Record
	appends int
	// home has the private files that the records name.
	home string
	// keep, if not negative, is how many records the next append keeps before it fails.
	keep int
	// gate, if set, holds each append back until it is closed.
	gate chan struct{}
}

func (l *memoryLog) Append(_ context.Context, after uint64, records []bus.Record) error {
	if l.gate != nil {
		<-l.gate
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if after != uint64(len(l.records)) {
		return bus.Errorf(bus.Failed, "wrong last sequence")
	}
	l.appends++
	if keep := l.keep; keep >= 0 {
		l.records, l.keep = append(l.records, records[:min(keep, len(records))]...), -1
		return errors.New("no reply from the stream")
	}
	l.records = append(l.records, records...)
	return nil
}

func (l *memoryLog) Replay(_ context.Context, after uint64, each func(uint64, []byte) error) error {
	for seq := after + 1; seq <= l.Last(); seq++ {
		if err := each(seq, l.records[seq-1].Data); err != nil {
			return err
		}
	}
	return nil
}

// failAfter has the next append keep that many records, and fail.
func (l *memoryLog) failAfter(keep int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.keep = keep
}

func (*memoryLog) CheckRoom(int) error { return nil }

func (l *memoryLog) Last() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return uint64(len(l.records))
}

// subscribers remembers the subjects that were published.
type subscribers struct {
	mu    sync.Mutex
	heard []string
}

func (s *subscribers) all() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.heard)
}

func (s *subscribers) PublishMsg(msg *nats.Msg) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heard = append(s.heard, msg.Subject)
	return nil
}

// tester is what testing.T and rapid.T share.
type tester interface {
	Helper()
	Cleanup(func())
	Fatalf(format string, args ...any)
	Context() context.Context
}

// rig is a running writer over a log in memory.
type rig struct {
	t tester
	*Writer
	log  *memoryLog
	subs *subscribers
	// ahead is how far its clock has been moved.
	ahead atomic.Int64
}

func newRig(t tester, config home.Config) *rig {
	r := replay(t, &memoryLog{keep: -1}, config)
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- r.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		must.Pass(t, <-ended)
	})
	must.Pass(t, r.Introduce(ctx, "Box.example", "owner"))
	return r
}

// replay gives a writer, not running, whose projections are derived from log.
func replay(t tester, log *memoryLog, config home.Config) *rig {
	if log.home == "" {
		made, err := os.MkdirTemp("", "home")
		must.Pass(t, err)
		t.Cleanup(func() { must.Pass(t, os.RemoveAll(made)) })
		log.home = made
	}
	dir, err := os.MkdirTemp(log.home, "projections")
	must.Pass(t, err)
	store, err := projections.Open(dir, projections.Origin{Log: "test", Last: log.Last()})
	must.Pass(t, err)
	t.Cleanup(func() { must.Pass(t, errors.Join(store.Close(), os.RemoveAll(dir))) })
	r := &rig{t: t, log: log, subs: &subscribers{}}
	r.Writer = NewWriter(log, store, r.subs, config)
	r.Now = func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) }
	must.Pass(t, r.CatchUp(t.Context(), func(uint64) {}))
	return r
}

func try[Command, Reply any](r *rig, caller bus.Caller, decide decider[Command, Reply], command Command) (Reply, error) {
	return submit(r.t.Context(), r.Writer, caller, decide, command)()
}

func do[Command, Reply any](r *rig, decide decider[Command, Reply], command Command) Reply {
	r.t.Helper()
	reply, err := try(r, bus.Caller{}, decide, command)
	must.Pass(r.t, err)
	return reply
}

func ask[T any](r *rig, query func(*projections.View) T) T {
	r.t.Helper()
	answer, err := projections.Query(r.store, func(v *projections.View) (T, error) { return query(v), nil })
	must.Pass(r.t, err)
	return answer
}

var createAgent = agentCreator(all.Find)

// host makes an idle hosted agent, and gives the caller that runs inside it.
func (r *rig) host(agent bus.Agent, pid int) bus.Caller {
	agent.Harness, agent.Cwd = "codex", "/project"
	id := do(r, createAgent, agent).ID
	do(r, recordSession, bus.Sighting{Mailbox: id, Session: bus.Session{
		Harness: "codex", ID: "s-" + id, Process: bus.Process{PID: pid}, Door: bus.RuntimeDoor, State: bus.SessionIdle, Steers: true,
	}})
	return bus.Caller{Ancestors: []int{1, pid}}
}

func (r *rig) send(caller bus.Caller, cmd bus.Send) bus.Progress {
	r.t.Helper()
	result, err := try(r, caller, send, cmd)
	must.Pass(r.t, err)
	return result.progress
}

func (r *rig) report(id string) bus.Report {
	return ask(r, func(v *projections.View) bus.Report {
		m, _ := v.Mail(id)
		return delivery.Report(v, m)
	})
}

// bodies gives the text of a list's messages.
func (r *rig) bodies(l projections.List) []string {
	return ask(r, func(v *projections.View) (bodies []string) {
		for m := range v.Each(l) {
			bodies = append(bodies, v.Whole(m).Body)
		}
		return bodies
	})
}
