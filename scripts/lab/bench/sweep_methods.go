package main

import (
	"time"

	"supercode/bus"
	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
	"supercode/scripts/lab/model"
	app "supercode/scripts/lab/remote"
)

func methodProbes() []probe {
	none := protocol.None{}
	return []probe{
		frontendProbe(protocol.Describe, none),
		frontendProbe(protocol.Attach, protocol.AttachParams{}),
		frontendProbe(protocol.ReadLease, none),
		frontendProbe(protocol.AcquireControl, none),
		frontendProbe(protocol.TakeControl, none),
		frontendProbe(protocol.Heartbeat, none),
		frontendProbe(protocol.Interrupt, protocol.InterruptParams{}),
		frontendProbe(protocol.Detach, none),
		{"`frontend.v2.respond`", false, func(l *load) trial {
			c := l.frontend("hosted")
			return l.answering(func(a bus.Approval) trial {
				response := protocol.Response{Kind: protocol.Approval, RequestID: a.Number, Decision: string(bus.Allow)}
				return timed(func() { must(remote.Call(l.ctx, c, protocol.Respond, protocol.RespondParams{Response: response})) })
			})
		}},
		{"`frontend.v2.send_input`", false, func(l *load) trial {
			c, ended := l.frontend("hosted"), l.subscribe("sc.runtime.hosted.turn_ended")
			send := timed(func() { must(remote.Call(l.ctx, c, protocol.SendInput, protocol.Prompt{Prompt: "Go on."})) })
			return func() time.Duration {
				took := send()
				ended()
				return took
			}
		}},
		{"`frontend.v2.steer`", false, (*load).steering},
		{"`frontend.v2.close`", false, afresh(func(l *load) trial { return frontendProbe(protocol.Close, none).on(l) })},
		{"`GET /frontend/events`, 100,000 from a cursor", true, func(l *load) trial {
			c := l.frontend("hosted")
			return timed(func() {
				stream := must(c.Events(l.ctx, new(uint64)))
				defer stream.Close()
				for range 100_000 / l.fraction {
					must(stream.Next())
				}
			})
		}},
		providerProbe("agent.list", false, app.Params{}),
		providerProbe("agent.recap", false, app.Params{}),
		providerProbe("agent.history", true, app.Params{}),
		providerProbe("agent.rename", false, app.Params{Name: "hosted"}),
		providerProbe("turn.cancel", false, app.Params{TurnID: "never-sent"}),
		{"Provider `agent.create`, then `agent.delete`", false, func(l *load) trial {
			phone, _ := l.tenant("hosted")
			return timed(func() {
				made := must(phone.Call(l.ctx, "agent.create", app.Params{Name: newName()}))
				must(phone.Call(l.ctx, "agent.delete", app.Params{AgentID: made.ID}))
			})
		}},
		{"Provider `agent.send`, 1 MiB", true, func(l *load) trial {
			phone, ids := l.tenant("hosted")
			return l.inNewSession(func() trial {
				params := app.Params{AgentID: ids["hosted"], TurnID: bus.RandomHex(8), Message: app.Message{Text: l.body}}
				return timed(func() {
					events := must(phone.Turn(l.ctx, params))
					expect(events.Last("turn_completed").Kind != "", "the turn was %s", events.Kinds())
				})
			})
		}},
		{"`frontend.v2.submit`, 1 MiB", true, func(l *load) trial {
			return l.inNewSession(func() trial {
				c := l.frontend("hosted")
				return timed(func() { must(remote.Call(l.ctx, c, protocol.Submit, protocol.Prompt{Prompt: l.body})) })
			})
		}},
	}
}

// steering times input for a turn whose model never answers.
func (l *load) steering() trial {
	c, ended, token := l.frontend("hosted"), l.subscribe("sc.runtime.hosted.turn_ended"), model.Token()
	l.Model.Script(func(model.Request) model.Reply { return model.Reply{Hold: make(chan struct{})} })
	must(remote.Call(l.ctx, c, protocol.SendInput, protocol.Prompt{Prompt: token}))
	must(l.Model.Wait(l.ctx, model.Told(token)))
	l.cleanups = append(l.cleanups, func() error {
		return attempt(func() {
			l.must("agent", "stop", "hosted")
			ended()
			l.Model.Script(nil)
		})
	})
	return timed(func() { must(remote.Call(l.ctx, c, protocol.Steer, protocol.Prompt{Prompt: "Also this."})) })
}

// inNewSession keeps a large prompt from making the next turn slower.
func (l *load) inNewSession(prepare func() trial) trial {
	return func() time.Duration {
		l.must("agent", "reset", "hosted")
		l.must("agent", "start", "hosted")
		return prepare()()
	}
}

func frontendProbe[Params, Result any](method protocol.Method[Params, Result], params Params) probe {
	return probe{"`frontend.v2." + string(method) + "`", false, func(l *load) trial {
		c := l.frontend("hosted")
		return timed(func() { must(remote.Call(l.ctx, c, method, params)) })
	}}
}

func providerProbe(method string, grows bool, params app.Params) probe {
	return probe{"Provider `" + method + "`", grows, func(l *load) trial {
		phone, ids := l.tenant("hosted")
		params := params
		params.AgentID = ids["hosted"]
		return timed(func() { must(phone.Call(l.ctx, method, params)) })
	}}
}
