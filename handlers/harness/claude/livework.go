package claude

import (
	"slices"

	"supercode/bus"
	"supercode/handlers/harness"
)

// liveWork is the work that a hosted session has begun and that has not ended, oldest first.
type liveWork []openWork

type openWork struct {
	bus.Work
	prompt string // what a timer will say
	exited bool   // only its notice is still to come
}

func (w liveWork) index(id string) int {
	return slices.IndexFunc(w, func(o openWork) bool { return o.ID == id })
}

// note follows an event, and reports whether it is news: one end can be told in several ways.
func (w *liveWork) note(event harness.Event, prompt string) bool {
	if event.Kind != harness.WorkBegan && event.Kind != harness.WorkEnded {
		return true
	}
	i := w.index(event.Work.ID)
	if i >= 0 {
		*w = slices.Delete(*w, i, i+1)
	}
	if event.Kind == harness.WorkBegan {
		*w = append(*w, openWork{Work: *event.Work, prompt: prompt})
		return true
	}
	return i >= 0
}

// timerFor gives the timer that fired with this text. The stream does not name it. Only a
// wake-up's prompt can change before it fires, as when it is /loop's placeholder.
func (w liveWork) timerFor(text string) (bus.Work, bool) {
	i := slices.IndexFunc(w, func(o openWork) bool {
		return o.prompt == text && (o.Kind == bus.TimerWork || o.Kind == bus.RecurringWork)
	})
	if i < 0 {
		i = w.index(wakeupID)
	}
	if i < 0 {
		return bus.Work{}, false
	}
	return w[i].Work, true
}
