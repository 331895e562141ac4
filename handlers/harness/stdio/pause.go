package stdio

import (
	"regexp"
	"strconv"
	"sync"
	"time"

	"supercode/bus"
)

// The signs of each kind of pause, in the order in which they are tried. These harnesses pass on
// what any of dozens of providers said, so the HTTP status and the words are all that there is.
// They are compiled on first use, as the CLI links this package.
var pauseSigns = sync.OnceValue(func() []pauseSign {
	sign := func(kind bus.PauseKind, statuses, words string) pauseSign {
		return pauseSign{kind, regexp.MustCompile(`(?i)(^|\(|(status|code|error)"?:? ?)(` + statuses + `)\b|` + words)}
	}
	return []pauseSign{
		sign(bus.UsageLimit, `402|429`, `(usage|rate).?limit|too many requests|quota|resource.?exhausted|credit balance|throttling`),
		sign(bus.ContextFull, `413`, `context.(window|length|size|overflow)|(prompt|input) (is )?too long|input token count|maximum prompt length|too many tokens`),
		sign(bus.LoggedOut, `401`, `(no|invalid|incorrect|expired).(x-)?api.?key|api.?key (is )?(not valid|missing)|authentication.(failed|error|required)|unauthenticated|unauthorized|invalid_grant`),
		sign(bus.Unreachable, `408|5\d\d`, `overloaded|unavailable|high demand|(connection|network|server).error|cannot connect|unable to connect|fetch failed|`+
			`timed out|socket hang up|^terminated$|ECONN|ETIMEDOUT|ENOTFOUND|EAI_AGAIN`),
	}
})

type pauseSign struct {
	kind    bus.PauseKind
	pattern *regexp.Regexp
}

var resetTime = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`"resets_at": ?(\d+)`) })

// PauseOf gives the pause that a model's error stands for, or nil if the error is about the
// request itself. status is the HTTP status, if it is known apart from the text, and login the command that logs in.
func PauseOf(status int, text, login string) *bus.Pause {
	for _, sign := range pauseSigns() {
		if !sign.pattern.MatchString(text) && !sign.pattern.MatchString(strconv.Itoa(status)) {
			continue
		}
		pause := &bus.Pause{Kind: sign.kind, Detail: text}
		if sign.kind == bus.LoggedOut {
			pause.Remedy = login
		}
		if reset := resetTime().FindStringSubmatch(text); reset != nil {
			seconds, _ := strconv.ParseInt(reset[1], 10, 64)
			pause.Until = time.Unix(seconds, 0)
		}
		return pause
	}
	return nil
}

// RetryOf gives the pause of a harness that will try its model again at that time, whatever the error was.
func RetryOf(status int, text string, at time.Time) *bus.Pause {
	retry := &bus.Pause{Kind: bus.Unreachable, Detail: text, Until: at, SelfResumes: true}
	if pause := PauseOf(status, text, ""); pause != nil && pause.Kind == bus.UsageLimit {
		retry.Kind = bus.UsageLimit
	}
	return retry
}

// Micros converts US dollars to the unit of bus.Turn.Cost.
func Micros(dollars float64) int64 { return int64(dollars*1e6 + 0.5) }
