package claude

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"supercode/bus"
	"supercode/handlers/harness/stdio"
)

const loginCommand = "claude auth login"

// quota is what Claude Code knows of a subscription's usage limit.
type quota struct {
	Status   string `json:"status"`
	ResetsAt int64  `json:"resetsAt"`
}

// pauseOf gives the pause that an error of the model's stands for, or nil if it is about the
// request itself. class is Claude Code's word for the error, and text what it shows.
func pauseOf(class, text string, limit quota) *bus.Pause {
	pause := &bus.Pause{Detail: text}
	switch class {
	case "rate_limit", "billing_error":
		pause.Kind = bus.UsageLimit
		if limit.Status == "rejected" && limit.ResetsAt > 0 {
			pause.Until = time.Unix(limit.ResetsAt, 0)
		}
	case "overloaded", "server_error":
		pause.Kind = bus.Unreachable
	case "authentication_failed", "oauth_org_not_allowed", "account_on_hold", "verification_required", "cloud_credential_error":
		pause.Kind, pause.Remedy = bus.LoggedOut, loginCommand
	case "invalid_request":
		if !strings.HasPrefix(text, "Prompt is too long") {
			return nil
		}
		pause.Kind = bus.ContextFull
	case "unknown":
		return stdio.PauseOf(0, text, loginCommand)
	default:
		return nil
	}
	return pause
}

// retry gives the pause of an api_retry frame.
func (f *frame) retry() *bus.Pause {
	detail := strings.ReplaceAll(cmp.Or(f.Error, "unknown"), "_", " ")
	if f.ErrorStatus == 0 {
		detail = "no answer from the model"
	}
	pause := &bus.Pause{Kind: bus.Unreachable, Detail: fmt.Sprintf("%s (attempt %d)", detail, f.Attempt), SelfResumes: true}
	if f.Error == "rate_limit" {
		pause.Kind = bus.UsageLimit
	}
	if f.UsageLimit.ResetsAt > 0 {
		pause.Until = time.Unix(f.UsageLimit.ResetsAt, 0)
	} else if at, err := time.Parse(time.RFC3339Nano, f.WrittenAt); err == nil {
		pause.Until = at.Add(time.Duration(f.RetryDelay * float64(time.Millisecond)))
	}
	return pause
}
