package httpserve

import (
	"fmt"
	"io"
	"net/http"

	"supercode/bus"
)

// KeepAlive is a comment in a stream of server-sent events, which clients ignore.
const KeepAlive = ":\n\n"

// BeginEvents makes the reply a stream of server-sent events, which no proxy may keep or hold back.
func BeginEvents(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no")
}

// Label is what a server-sent event may say besides its data.
type Label struct{ Event, ID string }

// WriteEvent writes one server-sent event, with data as JSON. It does not flush.
func WriteEvent[Data any](w io.Writer, label Label, data Data) error {
	text, err := bus.Encode(data)
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%sdata: %s\n\n", field("event", label.Event), field("id", label.ID), text)
	}
	return err
}

func field(name, value string) string {
	if value == "" {
		return ""
	}
	return name + ": " + value + "\n"
}
