// Command supercoded is supercode's daemon. The CLI starts it on demand; it can
// also be run in the foreground, or by a service manager.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/bus/sys/proc"
	"supercode/projections"
)

// flags are the ways in which a start can differ from an ordinary one.
type flags struct {
	rebuild, acceptLoss bool
	restore             string
}

func main() {
	if run, isRole := roles[os.Args[0]]; isRole {
		os.Exit(play(run))
	}
	proc.Shed()
	// Most of the heap is Pebble's caches, which hold no pointers, so collecting twice as often costs little.
	debug.SetGCPercent(50)

	var f flags
	flag.BoolVar(&f.rebuild, "rebuild", false, "derive the projections from the log again")
	flag.BoolVar(&f.acceptLoss, "accept-loss", false, "go on without the events that a damaged log has lost")
	flag.StringVar(&f.restore, "restore", "", "replace the log with the backup in this `file`")
	notify := flag.Int(bus.NotifyFlag, 0, "report the start on this file `descriptor`")
	version := flag.Bool("version", false, "print the version")
	flag.Parse()
	if *version {
		fmt.Println(bus.Version)
		return
	}
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "supercoded takes no arguments; did you mean `supercode %s`?\n", flag.Arg(0))
		os.Exit(2)
	}

	slog.SetDefault(slog.New(slog.NewTextHandler(os.Stderr, nil)))
	report := newReport(*notify)
	switch err := start(f, report); {
	case errors.Is(err, errRunning) && *notify != 0:
		report.finish(nil)
	case err != nil:
		report.finish(err)
		slog.Error("the daemon has ended", "error", err)
		os.Exit(1)
	}
}

// errInterrupted is the cause of a stop by Ctrl-C, which ends the hosted agents too. Other signals leave them to the next daemon.
var errInterrupted = errors.New("interrupted")

func untilSignal() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	go func() {
		if <-signals == syscall.SIGINT {
			cancel(errInterrupted)
		}
		cancel(nil)
	}()
	return ctx, func() {
		signal.Stop(signals)
		close(signals)
	}
}

func start(f flags, report *report) error {
	ctx, stop := untilSignal()
	defer stop()
	dir, err := home.Find()
	if err != nil {
		return err
	}
	if err := dir.Make(); err != nil {
		return err
	}
	unlock, err := lock(ctx, dir, report)
	if errors.Is(err, errRunning) && f != (flags{}) {
		return errors.New("another daemon started first, so nothing was rebuilt or restored; try again")
	}
	if err != nil {
		return err
	}
	defer unlock()
	slog.SetDefault(slog.New(slog.NewTextHandler(boundedLog{os.Stderr, dir.DaemonLog()}, nil)))
	if err := signLock(dir); err != nil {
		slog.Warn("`supercode daemon stop --force` cannot end this daemon if it hangs", "error", err)
	}
	report.share(dir)

	// A disk that spoils every rebuild is for the owner to mend.
	const maxRebuilds = 3
	err = serve(ctx, dir, f, report)
	for rebuilds := 0; rebuilds < maxRebuilds && errors.Is(err, bus.ErrRestarting) && ctx.Err() == nil; {
		slog.Warn("starting afresh", "reason", err)
		if errors.Is(err, projections.ErrDamaged) {
			rebuilds++
		}
		err = serve(ctx, dir, flags{rebuild: true}, report)
	}
	return err
}

func serve(ctx context.Context, dir home.Dir, f flags, report *report) error {
	if err := dir.CheckStartRoom(); err != nil {
		return err
	}
	d, err := open(ctx, dir, f, report)
	defer d.close()
	if err != nil {
		return err
	}
	return d.run(ctx, report)
}
