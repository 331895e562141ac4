// Package awake keeps the machine from idle sleep while there is work, with the system's own inhibitor.
package awake

import (
	"context"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"time"

	"supercode/bus/service"
	"supercode/bus/sys/proc"
	"supercode/handlers/delivery"
	"supercode/handlers/harness/stdio"
	"supercode/projections"
)

// settling lets a burst of events pass, so that a short task starts no process.
const settling = time.Second

// inhibitor is a command that holds off idle sleep until it is ended. The lid and the sleep key still work.
func inhibitor() []string {
	if runtime.GOOS == "darwin" {
		return []string{"caffeinate", "-i"}
	}
	return []string{"systemd-inhibit", "--what=idle", "--mode=block", "--who=supercode", "--why=Agents are at work", "cat"}
}

// Run holds the inhibitor whenever working says so, until ctx ends. It asks after each event.
func Run(ctx context.Context, cues *service.Cues, launch proc.Launcher, working func() (bool, error)) error {
	cued, stop := cues.Watch(service.AnyMailbox)
	defer stop()
	h := holder{launch: launch}
	defer h.release()
	for service.Sleep(ctx, nil, settling) {
		if needed, err := working(); err == nil && needed {
			h.hold()
		} else if err == nil {
			h.release()
		}
		service.Sleep(ctx, cued, 0)
	}
	return nil
}

// holder runs the inhibitor once for each stretch of work.
type holder struct {
	launch  proc.Launcher
	tried   bool
	process proc.Child
	warned  bool
}

func (h *holder) hold() {
	if h.tried {
		return
	}
	h.tried = true
	argv, path := inhibitor(), os.Getenv("PATH")+":/usr/bin:/bin"
	if _, err := proc.Installed(argv[0], path, "/"); err != nil {
		return // this system has none
	}
	process, err := h.launch(proc.Command{Argv: argv, Env: map[string]string{"PATH": path}, Dir: "/"})
	if err != nil {
		h.warn(err)
		return
	}
	h.process = process
}

func (h *holder) release() {
	if h.process != nil {
		h.warn(h.process.Err()) // it has one only if it has ended by itself
		h.process.Stop()
		_ = stdio.Ignore(h.process.Stdout()) // this only frees the pipe
	}
	h.process, h.tried = nil, false
}

// warn says it once: a system without a login manager, such as a container, refuses every time.
func (h *holder) warn(err error) {
	if err != nil && !h.warned {
		h.warned = true
		slog.Info("the machine cannot be kept from idle sleep", "error", err)
	}
}

// Working reports whether a hosted agent is at work, or a session on this machine has a task open, even one that waits out a limit.
func Working(v *projections.View) bool {
	return len(delivery.Busy(v)) > 0 || slices.ContainsFunc(v.Active(), func(id string) bool {
		b, _ := v.Mailbox(id)
		return (b.Hosted() || b.Outside()) && v.Count(projections.Asked(id)) > 0
	})
}
