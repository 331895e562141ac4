package main

import (
	"fmt"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/all"
	"supercode/scripts/lab/model"
)

func benchSpawn(b *bench) {
	for _, name := range []string{"claude-code", "codex", "pi"} {
		b.scoped(func() {
			s, h := b.siteIn(b.newWorld(name)), must(all.Find(name))
			for _, workers := range []int{1, 5} {
				spawned, direct := s.starting(workers, s.spawnWorker(name)), s.starting(workers, s.startWorker(h))
				b.medians(rounds{count: 1}, spawned, direct)
				m := b.medians(rounds{9, 15 * time.Second}, spawned, direct)
				b.report(row{fmt.Sprintf("From `agent spawn` until the model has the task, %s, %d at once", name, workers), m[0], "started directly", m[1], atMost(1.15)})
			}
		})
	}
}

// starter starts a harness on a task, and gives the function that ends it.
type starter func(task string) (end func())

// starting times the way from the start of several harnesses until the last one's model has its task.
func (s *site) starting(workers int, start starter) trial {
	return func() time.Duration {
		ends, began := make([]func(), workers), time.Now()
		s.parallel(workers, workers, func(i int) {
			mark := bus.RandomHex(8)
			ends[i] = start(prose(bodySize-len(mark)) + mark)
			must(s.Model.Wait(s.ctx, model.Told(mark)))
		})
		took := time.Since(began)
		s.parallel(workers, workers, func(i int) { ends[i]() })
		s.pause(afterTurn)
		return took
	}
}

func (s *site) spawnWorker(harnessName string) starter {
	return func(task string) func() {
		name := newName()
		s.must("agent", "spawn", name, task, "--harness", harnessName)
		return func() { s.must("agent", "delete", name) }
	}
}

func (s *site) startWorker(h harness.Harness) starter {
	return func(task string) func() {
		conn := s.startDirectly(h, newName())
		must(conn.Submit(s.ctx, harness.Input{ID: bus.RandomHex(8), Text: enveloped(task)}))
		return func() { _ = conn.Close() } // its turn may still run
	}
}
