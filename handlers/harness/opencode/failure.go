package opencode

import (
	"cmp"
	"strconv"
	"time"

	"supercode/bus"
	"supercode/handlers/harness/stdio"
)

// failure is an error of either version's.
type failure struct {
	// Version 2 has these.
	Type, Message string
	Status        int
	RetryAfterMs  float64

	// Version 1 has these.
	Name string
	Data struct {
		Message         string
		StatusCode      int
		ResponseHeaders map[string]string
	}
}

func (f failure) text() string { return cmp.Or(f.Message, f.Data.Message, f.Type, f.Name) }

func (f failure) status() int { return cmp.Or(f.Status, f.Data.StatusCode) }

// pause gives the pause that an error at that time stands for, or nil.
func (f failure) pause(at time.Time) *bus.Pause {
	named := map[string]string{
		"ProviderAuthError": "unauthorized", "ContextOverflowError": "context overflow", "provider.auth": "unauthorized", "provider.transport": "network error",
	}
	pause := stdio.PauseOf(f.status(), f.text()+" "+f.Type+" "+named[cmp.Or(f.Name, f.Type)], loginCommand)
	if pause == nil {
		return nil
	}
	pause.Detail = f.text()
	seconds, _ := strconv.ParseFloat(f.Data.ResponseHeaders["retry-after"], 64)
	if wait := cmp.Or(f.RetryAfterMs, seconds*1000); wait > 0 {
		pause.Until = at.Add(time.Duration(wait) * time.Millisecond)
	}
	return pause
}

// retry gives the pause of a turn that will call its model again at that Unix time, in milliseconds.
func (f failure) retry(at float64) *bus.Pause {
	return stdio.RetryOf(f.status(), f.text(), time.UnixMilli(int64(at)))
}
