package model

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"supercode/bus"
)

// Outage is a reason for which the model refuses a request. It goes out with the status,
// headers and words of the vendor whose API was called, since harnesses go by those.
type Outage struct {
	Kind bus.PauseKind
	// Until is when a usage limit resets, to the second. A standing outage of any kind ends then, if it is set.
	Until time.Time
	// Retry lets the harness try again by itself, where its settings allow. Otherwise a header forbids that.
	Retry bool
}

// UsageLimit gives a usage limit that resets after about that long.
func UsageLimit(lasts time.Duration) Outage {
	return Outage{Kind: bus.UsageLimit, Until: time.Now().Add(lasts + time.Second).Truncate(time.Second)}
}

// The other outages.
var (
	Overload    = Outage{Kind: bus.Unreachable}
	LostLogin   = Outage{Kind: bus.LoggedOut}
	FullContext = Outage{Kind: bus.ContextFull}
)

// Refuse has the model refuse every request, side requests too, until Recover or outage.Until.
// They are recorded as Refused, and reach no script: a cue is played once a request with it is taken.
func (s *Server) Refuse(outage Outage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = outage
}

// Recover undoes Refuse.
func (s *Server) Recover() { s.Refuse(Outage{}) }

// Refused matches a request that a standing outage refused.
func Refused(r Request) bool { return r.Refused }

func (o Outage) standsAt(now time.Time) bool {
	return o.Kind != "" && (o.Until.IsZero() || now.Before(o.Until))
}

func (o Outage) write(w http.ResponseWriter, api API) {
	header := w.Header()
	header.Set("X-Should-Retry", strconv.FormatBool(o.Retry))
	var wait int64
	if o.Kind == bus.UsageLimit && !o.Until.IsZero() {
		wait = max(1, int64(time.Until(o.Until).Seconds()+1))
		header.Set("Retry-After", strconv.FormatInt(wait, 10))
	}
	switch api {
	case Messages:
		o.writeAnthropic(w)
	case Gemini:
		o.writeGoogle(w, wait)
	case Responses, Chat:
		o.writeOpenAI(w, wait)
	}
}

func (o Outage) writeAnthropic(w http.ResponseWriter) {
	fail := func(status int, kind, message string) {
		writeJSON(w, status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":%q}}`, kind, message))
	}
	switch o.Kind {
	case bus.UsageLimit:
		// Claude Code reads these only under a subscription.
		const unified = "Anthropic-Ratelimit-Unified-"
		w.Header().Set(unified+"Status", "rejected")
		w.Header().Set(unified+"Representative-Claim", "five_hour")
		if !o.Until.IsZero() {
			w.Header().Set(unified+"Reset", strconv.FormatInt(o.Until.Unix(), 10))
		}
		fail(http.StatusTooManyRequests, "rate_limit_error", "This request would exceed your account's rate limit. Please try again later.")
	case bus.Unreachable:
		fail(529, "overloaded_error", "Overloaded")
	case bus.LoggedOut:
		fail(http.StatusUnauthorized, "authentication_error", "invalid x-api-key")
	case bus.ContextFull:
		fail(http.StatusBadRequest, "invalid_request_error", "prompt is too long: 250000 tokens > 200000 maximum")
	}
}

func (o Outage) writeOpenAI(w http.ResponseWriter, wait int64) {
	fail := func(status int, kind, code, message, more string) {
		writeJSON(w, status, fmt.Sprintf(`{"error":{"type":%q,"code":%q,"message":%q%s}}`, kind, code, message, more))
	}
	switch o.Kind {
	case bus.UsageLimit:
		reset := ""
		if wait > 0 {
			reset = fmt.Sprintf(`,"resets_at":%d,"resets_in_seconds":%d`, o.Until.Unix(), wait)
		}
		fail(http.StatusTooManyRequests, "usage_limit_reached", "usage_limit_reached", "The usage limit has been reached", reset)
	case bus.Unreachable:
		fail(http.StatusServiceUnavailable, "server_error", "server_is_overloaded", "The server is overloaded. Please try again later.", "")
	case bus.LoggedOut:
		fail(http.StatusUnauthorized, "invalid_request_error", "invalid_api_key", "Incorrect API key provided.", "")
	case bus.ContextFull:
		fail(http.StatusBadRequest, "invalid_request_error", "context_length_exceeded",
			"Your input exceeds the context window of this model. Please adjust your input and try again.", "")
	}
}

func (o Outage) writeGoogle(w http.ResponseWriter, wait int64) {
	fail := func(status int, kind, message, details string) {
		writeJSON(w, status, fmt.Sprintf(`{"error":{"code":%d,"status":%q,"message":%q,"details":[%s]}}`, status, kind, message, details))
	}
	switch o.Kind {
	case bus.UsageLimit:
		details := `{"@type":"type.googleapis.com/google.rpc.QuotaFailure","violations":[{"quotaId":"GenerateRequestsPerDayPerProjectPerModel"}]}`
		if wait > 0 {
			details += fmt.Sprintf(`,{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%ds"}`, wait)
		}
		fail(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan and billing details.", details)
	case bus.Unreachable:
		fail(http.StatusServiceUnavailable, "UNAVAILABLE", "The model is overloaded. Please try again later.", "")
	case bus.LoggedOut:
		fail(http.StatusUnauthorized, "UNAUTHENTICATED", "Request had invalid authentication credentials.", "")
	case bus.ContextFull:
		fail(http.StatusBadRequest, "INVALID_ARGUMENT", "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).", "")
	}
}
