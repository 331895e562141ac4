package main

import (
	"os"
	"strconv"
	"strings"
	"time"

	"supercode/bus"
	"supercode/bus/sys/home"
	"supercode/handlers/sessions/keeper"
)

// managerGrace is how long keepers leave the restart of a daemon to whatever ran it in the foreground.
const managerGrace = 5 * time.Second

// keeperTerms says what keepers are to do when this daemon has gone. detached is true if a command or a keeper started it.
func keeperTerms(config home.Config, detached bool) keeper.Terms {
	terms := keeper.Terms{Version: bus.Version, Timeout: time.Duration(config.KeeperTimeout)}
	if !detached {
		terms.Supervised, terms.RestartAfter = isService(), managerGrace
	}
	return terms
}

// isService reports whether systemd or launchd runs this very process. A shell under one has its variables too.
func isService() bool {
	if pid, says := os.LookupEnv("SYSTEMD_EXEC_PID"); says {
		return pid == strconv.Itoa(os.Getpid())
	}
	job := os.Getenv("XPC_SERVICE_NAME")
	return os.Getenv("INVOCATION_ID") != "" || job != "" && job != "0" && !strings.HasPrefix(job, "application.") && os.Getppid() == 1
}
