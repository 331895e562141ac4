package keeper

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"time"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
	"supercode/handlers/harness"
)

// protocol numbers what is in this file. A daemon meets the keepers of older releases, so fields and
// methods may be added freely, but any other change must raise it. Keepers of another number are ended.
const protocol = 1

// The kinds of event that a keeper adds, so that the spool alone tells all that the session was told.
const (
	// InputAccepted says that Submit has accepted Input, with Text, and its Note in Reason. Joins is true if it was steered into a turn.
	InputAccepted bus.OutputKind = "input_accepted"
	// RequestAnswered says that Respond has answered Request, of which only the ID is set.
	RequestAnswered bus.OutputKind = "request_answered"
)

// method is a call from the daemon to a keeper.
type method[Params, Result any] string

var (
	startMethod      method[startOrder, state]          = "start"
	claimMethod      method[Terms, state]               = "claim"
	statusMethod     method[bus.None, state]            = "status"
	readMethod       method[int64, chunk]               = "read"
	submitMethod     method[harness.Input, bus.Outcome] = "submit"
	interruptMethod  method[bus.None, bus.None]         = "interrupt"
	respondMethod    method[response, bus.None]         = "respond"
	recallMethod     method[int64, bus.None]            = "recall"
	backgroundMethod method[bus.None, bool]             = "background"
	compactMethod    method[bus.None, bus.None]         = "compact"
	terminalMethod   method[bus.None, []string]         = "terminal"
	closeMethod      method[bus.None, bus.Turn]         = "close"
)

// The notifications.
const (
	acknowledgeNotice = "acknowledge" // to the keeper, with a cursor
	cancelNotice      = "cancel"      // to the keeper, with the number of a call whose context has ended
	recalledNotice    = "recalled"    // to the daemon, with one text of a recall
)

// Terms say what a keeper does once the daemon that states them has gone.
type Terms struct {
	// Version is the daemon's.
	Version string
	// Timeout is how long it waits for a claim before it ends its tree.
	Timeout time.Duration
	// Supervised is true if a service manager replaces a daemon that crashes. If not, the keeper does, after RestartAfter.
	Supervised   bool
	RestartAfter time.Duration
}

type startOrder struct {
	Terms  Terms
	Spec   harness.Spec
	Shared bool
	After  int64
}

// state is a keeper's account of itself.
type state struct {
	Protocol     int
	Version      string
	Name         string // the agent's, at its start
	Session      bus.Session
	Capabilities bus.Capabilities
	Busy         bool
	// Acknowledged and Last are the cursors between which the spool holds events.
	Acknowledged, Last int64
}

// chunk is some bytes of the spool, or else its end.
type chunk struct {
	Data  []byte
	Ended bool
	Err   *failure
}

type response struct {
	ID       string
	Decision bus.Decision
	Text     string
}

// request is the parameters of every call.
type request[Params any] struct {
	Number int64
	// Timeout, if above zero, bounds the call even after its daemon has gone.
	Timeout time.Duration
	Params  Params
}

// reply is the result of every call.
type reply[Result any] struct {
	Result Result
	Err    *failure
}

// failure is an error that keeps, across the socket, what callers act on.
type failure struct {
	Message  string
	Code     bus.Code
	Sentinel string
}

var sentinels = map[string]error{
	"idle": harness.ErrIdle, "busy": harness.ErrBusy, "deadline": context.DeadlineExceeded, "canceled": context.Canceled,
}

func failureOf(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Message: err.Error()}
	if refusal, ok := errors.AsType[*bus.Error](err); ok {
		f.Code = refusal.Code
	}
	for name, sentinel := range sentinels {
		if errors.Is(err, sentinel) {
			f.Sentinel = name
		}
	}
	return f
}

func (f *failure) Error() string { return f.Message }

func (f *failure) Unwrap() (causes []error) {
	if f.Code != "" {
		causes = append(causes, &bus.Error{Code: f.Code, Message: f.Message})
	}
	if sentinel := sentinels[f.Sentinel]; sentinel != nil {
		causes = append(causes, sentinel)
	}
	return causes
}

// err keeps a nil failure from becoming an error that is not nil.
func (f *failure) err() error {
	if f == nil {
		return nil
	}
	return f
}

// encodeEvent gives an event's line in the spool.
func encodeEvent(event harness.Event) []byte {
	if event.Tool != nil && len(event.Tool.Input) > 0 && !json.Valid(event.Tool.Input) {
		event.Tool = new(*event.Tool)
		event.Tool.Input, _ = bus.Encode(string(event.Tool.Input)) // a string always encodes
	}
	line, err := bus.Encode(event)
	if err != nil {
		line = encodeWithoutFigures(event)
	}
	return append(line, '\n')
}

// encodeWithoutFigures is for an event with a time or a number that JSON cannot hold. Its turn must end all the same.
func encodeWithoutFigures(event harness.Event) []byte {
	plain := harness.Event{Output: bus.Output{Kind: event.Kind, At: event.At, Input: event.Input, Text: event.Text, Tool: event.Tool}, Request: event.Request}
	if end := event.End; end != nil {
		plain.End = &bus.Turn{Status: end.Status, Text: end.Text, Error: end.Error}
	}
	if event.Pause != nil {
		plain.Pause = &bus.Pause{}
	}
	if event.Work != nil {
		plain.Work = &bus.Work{ID: event.Work.ID}
	}
	line, _ := bus.Encode(plain) // only text is left
	return line
}

// newPeer gives one end of a connection.
func newPeer(socket net.Conn, handle func(jsonrpc.Request)) *jsonrpc.Peer {
	return &jsonrpc.Peer{Handle: handle, Send: func(message []byte) error {
		_, err := socket.Write(append(message, '\n'))
		return err
	}}
}

// receive gives a peer its messages until the connection ends. It keeps no buffer of the longest one's size.
func receive(socket net.Conn, peer *jsonrpc.Peer) {
	defer socket.Close()
	for lines := bufio.NewReader(socket); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return
		}
		peer.Receive(line)
	}
}
