package bus

import (
	"errors"
	"fmt"
)

// Code says what kind of failure an Error is, for callers that act on it.
type Code string

// The codes of an Error.
const (
	// Invalid is bad usage or input. Nothing was stored.
	Invalid Code = "invalid"
	// Forbidden is a session asking for what only the owner may do.
	Forbidden Code = "forbidden"
	// NotFound is an unknown or ambiguous name or id. Nothing was stored.
	NotFound Code = "not_found"
	// Busy means that a running turn is in the way.
	Busy Code = "busy"
	// Unsupported means that this harness cannot do it.
	Unsupported Code = "unsupported"
	// Failed is everything else.
	Failed Code = "failed"
)

// ErrRestarting is the failure of a request that the daemon will be able to serve once it has
// started afresh. It is never a reply: the connection closes, and the client repeats the request.
var ErrRestarting = errors.New("the daemon is starting afresh")

// ErrOwnerOnly refuses a session what only the owner may do.
var ErrOwnerOnly = &Error{Forbidden, "only the owner may do this, not an agent's session; ask your user to run it in their own terminal"}

// Error is a failure that crosses the bus. People read its message.
type Error struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return e.Message }

// Errorf makes an Error with that code.
func Errorf(code Code, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// CodeOf gives the code of err: Failed for an error that has none, and "" for nil.
func CodeOf(err error) Code {
	if err == nil {
		return ""
	}
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return Failed
}
