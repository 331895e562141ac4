package main

import (
	"maps"
	"path/filepath"
	"time"

	"supercode/bus"
	"supercode/bus/envelope"
	"supercode/bus/sys/proc"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/world"
)

// afterTurn lets a harness finish its own book-keeping, so that no trial pays for the one before.
const afterTurn = 50 * time.Millisecond

func benchHarnesses(b *bench) {
	const slack, share = 2.0, 0.1
	added := target{"≤ +2 ms or +10%", func(figure, baseline float64) bool { return figure-baseline <= max(slack, share*baseline) }}
	for _, h := range all.Harnesses() {
		info := h.Info()
		if info.Program == "" {
			continue
		}
		b.scoped(func() {
			s := b.siteIn(b.newWorld(info.Name))
			s.host("worker", info.Name)
			hosted, direct := s.mailing("worker"), s.driving(h)
			b.medians(rounds{count: 2}, hosted, direct)
			m := b.medians(rounds{60, 5 * time.Second}, hosted, direct)
			b.report(row{"From a send on the bus to the model's request, " + info.Name, m[0], "driven directly", m[1], added})
		})
	}
}

// host makes an agent and starts it.
func (s *site) host(name, harnessName string) {
	s.must("agent", "create", name, "--harness", harnessName)
	s.must("agent", "start", name)
}

// untilModel times the way from the start of tell to the model's request that has its text.
func (s *site) untilModel(tell func(text string)) time.Duration {
	mark, seen := bus.RandomHex(8), len(s.Model.Requests())
	text, began := prose(bodySize-len(mark))+mark, time.Now()
	tell(text)
	return must(s.Model.Wait(s.ctx, func(r model.Request) bool { return r.Seq >= seen && model.Told(mark)(r) })).At.Sub(began)
}

// mailing times mail to an idle hosted agent, and waits for the end of its turn.
func (s *site) mailing(mailbox string) trial {
	ended := s.subscribe("sc.runtime." + mailbox + ".turn_ended")
	return func() time.Duration {
		took := s.untilModel(func(text string) { call(s, bus.SendMessage, bus.Send{To: mailbox, Body: text}) })
		ended()
		s.pause(afterTurn)
		return took
	}
}

// enveloped gives text as a model would get it in mail.
func enveloped(text string) string {
	now := time.Now()
	return envelope.Render([]bus.Message{{ID: bus.NewMessageID(), FromName: "lead", Body: text, CreatedAt: now}}, 0, envelope.Tools, now)
}

// driving times input that is written straight to a harness of our own, which has the same settings and tools.
func (s *site) driving(h harness.Harness) trial {
	conn := s.startDirectly(h, "direct")
	s.cleanups = append(s.cleanups, conn.Close)
	return func() time.Duration {
		took := s.untilModel(func(text string) {
			must(conn.Submit(s.ctx, harness.Input{ID: bus.RandomHex(8), Text: enveloped(text)}))
		})
		for ended := false; !ended; {
			select {
			case event, open := <-conn.Events():
				expect(open, "%s ended", h.Info().Name)
				ended = event.Kind == bus.TurnEnded
			case <-s.ctx.Done():
				check(s.ctx.Err())
			}
		}
		s.pause(afterTurn)
		return took
	}
}

// startDirectly starts a harness with no daemon, and with the settings and tools of a hosted one.
func (s *site) startDirectly(h harness.Harness, name string) harness.Conn {
	base := harness.Base{Home: s.State, UserHome: s.Home, CLI: filepath.Join(must(world.Binaries()), "supercode"), Launch: proc.Launch}
	spec := must(base.Spec(bus.Agent{ID: name, Name: name, Harness: h.Info().Name, Cwd: s.Workspace, TerminalMode: true}, bus.Session{}))
	maps.Copy(spec.Env, s.Env)
	return must(h.Start(s.ctx, spec))
}
