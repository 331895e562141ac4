package codex

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness"
)

const noReason = "codex gave no reason"

// failure is an error of a turn. Its cause is a word, or an object of one member that holds an HTTP status.
type failure struct {
	Message           string
	AdditionalDetails string
	Cause             json.RawMessage `json:"codexErrorInfo"`
	StoredCause       json.RawMessage `json:"codex_error_info"`
}

// text unwraps the body of an HTTP error, which Codex passes on as it came.
func (f *failure) text() string {
	if f == nil {
		return ""
	}
	var body struct{ Error failure }
	if json.Unmarshal([]byte(f.Message), &body) == nil && body.Error.Message != "" {
		return body.Error.Message
	}
	return f.Message
}

// cause gives the name of the cause in lower case, and its HTTP status if it has one.
func (f *failure) cause() (name string, status int) {
	cause := []byte(plainName(string(f.Cause) + string(f.StoredCause)))
	for name, detail := range harness.Parse[map[string]struct{ HTTPStatusCode int }](cause) {
		return name, detail.HTTPStatusCode
	}
	return harness.Parse[string](cause), 0
}

// plainName is the same for the protocol's camelCase and the rollout's snake_case.
func plainName(name string) string { return strings.ToLower(strings.ReplaceAll(name, "_", "")) }

var pauseKinds = map[string]bus.PauseKind{
	"usagelimitexceeded":             bus.UsageLimit,
	"apikeyspendlimitexceeded":       bus.UsageLimit,
	"projectspendlimitexceeded":      bus.UsageLimit,
	"organizationspendlimitexceeded": bus.UsageLimit,
	"ratelimitexceeded":              bus.Unreachable,
	"serveroverloaded":               bus.Unreachable,
	"internalservererror":            bus.Unreachable,
	"flexunavailable":                bus.Unreachable,
	"policycapacityunavailable":      bus.Unreachable,
	"httpconnectionfailed":           bus.Unreachable,
	"responsestreamconnectionfailed": bus.Unreachable,
	"responsestreamdisconnected":     bus.Unreachable,
	"responsetoomanyfailedattempts":  bus.Unreachable,
	"unauthorized":                   bus.LoggedOut,
	"contextwindowexceeded":          bus.ContextFull,
}

// lostConnection opens the messages of a lost connection, for which Codex names no cause.
var lostConnection = []string{"stream disconnected before completion", "request timed out", "Connection failed"}

// pause gives nil for a failure that waiting would not mend.
func (f *failure) pause() *bus.Pause {
	if f == nil {
		return nil
	}
	name, status := f.cause()
	pause := &bus.Pause{Kind: pauseKinds[name], Detail: cmp.Or(f.AdditionalDetails, f.text())}
	switch {
	case status == http.StatusUnauthorized:
		pause.Kind = bus.LoggedOut
	case status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests:
		return nil
	case pause.Kind != "":
	case slices.ContainsFunc(lostConnection, func(start string) bool { return strings.HasPrefix(f.Message, start) }):
		pause.Kind = bus.Unreachable
	default:
		return nil
	}
	if pause.Kind == bus.LoggedOut {
		pause.Remedy = "codex login"
	}
	return pause
}

// rateLimits is the use of a subscription, in a short and a long window.
type rateLimits struct {
	Primary, Secondary struct {
		Percent float64 `json:"used_percent"`
		Resets  int64   `json:"resets_at"`
	}
}

// reset gives when every window that is used up will have reset, if that is after now.
func (l *rateLimits) reset(now time.Time) time.Time {
	var last int64
	if l != nil && l.Primary.Percent >= 100 {
		last = l.Primary.Resets
	}
	if l != nil && l.Secondary.Percent >= 100 {
		last = max(last, l.Secondary.Resets)
	}
	return ifAfter(time.Unix(last, 0), now)
}

// tryAgainAt matches "try again at 2:05 PM" and "try again at Jan 5th, 2027 2:05 PM".
var tryAgainAt = regexp.MustCompile(`[Tt]ry again at (?:(\w+ \d+)\w\w, (\d+) )?(\d+:\d\d [AP]M)`)

// statedReset reads the reset from an error's message, which has it in the zone of now, cut to the minute.
func statedReset(message string, now time.Time) time.Time {
	match := tryAgainAt.FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	day := match[1] + " " + match[2]
	if match[1] == "" {
		day = now.Format("Jan 2 2006")
	}
	reset, _ := time.ParseInLocation("Jan 2 2006 3:04 PM", day+" "+match[3], now.Location()) // a time that it cannot read is none
	return ifAfter(reset, now)
}

func ifAfter(reset, now time.Time) time.Time {
	if !reset.After(now) {
		return time.Time{}
	}
	return reset.UTC()
}
