package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/user"
	"runtime/debug"
	"slices"
	"time"

	"supercode/bus/client"
	"supercode/bus/embedded"
	"supercode/bus/sys/connlimit"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/bus/sys/programs"
	"supercode/handlers/commands"
	"supercode/handlers/erase"
	"supercode/handlers/harness"
	"supercode/projections"
)

// daemon is what the handlers are built on.
type daemon struct {
	dir      home.Dir
	config   home.Config
	base     harness.Base
	programs *programs.Programs
	server   *embedded.Server
	client   *client.Client
	store    *projections.Store
	writer   *commands.Writer

	// restored is true if the log has just come from a backup.
	restored bool
	// erased is the erasure that this start has carried out, or nil.
	erased *erase.Outcome

	closers []func()
}

// open opens the log and brings the projections up to date. Whatever it returns must be closed.
func open(ctx context.Context, dir home.Dir, f flags, report *report) (d *daemon, err error) {
	d = &daemon{dir: dir}
	if err := connlimit.CheckLimit(); err != nil {
		return d, err
	}
	// A backup brings its own settings.
	if f.restore != "" {
		if err := embedded.Restore(dir, f.restore); err != nil {
			return d, err
		}
	}
	_, err = os.Stat(dir.Restored())
	d.restored = err == nil
	d.config, err = dir.Config()
	if err != nil {
		return d, err
	}
	d.programs, err = programs.Open(dir)
	if err != nil {
		return d, err
	}
	d.closers = append(d.closers, d.programs.Close)
	d.base = findBase(dir, d.programs.CLI())
	options := embedded.Options{Home: dir, TurnsMaxBytes: d.config.TurnsMaxBytes, AcceptLoss: f.acceptLoss, Progress: report.progress}
	d.erased, err = erase.Finish(ctx, options)
	if err != nil {
		return d, err
	}
	d.server, err = embedded.Start(options)
	if err != nil {
		return d, err
	}
	d.closers = append(d.closers, d.server.Close)
	conn, err := d.server.Connect("handlers")
	if err != nil {
		return d, err
	}
	d.client = client.New(conn)

	if f.rebuild || d.restored {
		if err := os.RemoveAll(dir.Projections()); err != nil {
			return d, err
		}
	}
	log := d.server.Log()
	d.store, err = projections.Open(dir.Projections(), projections.Origin{Log: log.ID(), Last: log.Last()})
	if err != nil {
		return d, err
	}
	d.closers = append(d.closers, func() {
		if err := d.store.Close(); err != nil {
			slog.Error("the projections were not closed cleanly", "error", err)
		}
	})
	d.writer = commands.NewWriter(log, d.store, conn, d.config)
	// A short replay, as after a crash, is not worth a word.
	const short = 1000
	// A replay has JetStream read whole blocks, which would otherwise raise the daemon's peak by a fifth.
	defer debug.SetGCPercent(debug.SetGCPercent(30))
	var reported time.Time
	return d, d.writer.CatchUp(ctx, func(seq uint64) {
		if seq+short <= log.Last() && time.Since(reported) > time.Second/2 {
			reported = time.Now()
			report.progress(fmt.Sprintf("rebuilding the projections: %d of %d events", seq, log.Last()))
		}
	})
}

func (d *daemon) close() {
	for _, closer := range slices.Backward(d.closers) {
		closer()
	}
}

// findBase gives what every hosted process gets.
func findBase(dir home.Dir, cli string) harness.Base {
	base := harness.Base{Home: dir, UserHome: os.Getenv("HOME"), CLI: cli, Launch: proc.Launch}
	// A container may run under an id that has no name.
	if me, err := user.Current(); err == nil {
		base.Login = me.Username
	}
	return base
}
