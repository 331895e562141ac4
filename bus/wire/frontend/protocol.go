// Package frontend holds the wire types of supercode-frontend-http-v1, for its
// server and its client. Editors depend on every name here.
package frontend

import (
	"encoding/json"
	"fmt"

	"supercode/bus/wire/jsonrpc"
)

// The paths below a base URL, and the headers of a request.
const (
	RPCPath    = "/rpc"
	EventsPath = "/frontend/events"

	ClientHeader      = "X-Supercode-Client-Id"
	PermissionsHeader = "X-Supercode-Permissions"
)

// Permission is something that a token grants. A client may ask for fewer.
type Permission string

// The permissions.
const (
	Observe   Permission = "observe"
	Interact  Permission = "interact"
	Approve   Permission = "approve"
	Terminate Permission = "terminate"
)

// Permissions gives them all, which is what a token grants.
func Permissions() []Permission { return []Permission{Observe, Interact, Approve, Terminate} }

// MethodPrefix begins the full name of every method.
const MethodPrefix = "frontend.v2."

// Method is a method's name after MethodPrefix, with the types that go there and come back.
type Method[Params, Result any] string

// The methods.
const (
	Describe       Method[None, Descriptor]             = "describe"
	Attach         Method[AttachParams, Snapshot]       = "attach"
	SendInput      Method[Prompt, Accepted]             = "send_input"
	Submit         Method[Prompt, Reply]                = "submit"
	Steer          Method[Prompt, Queued]               = "steer"
	Interrupt      Method[InterruptParams, Interrupted] = "interrupt"
	Respond        Method[RespondParams, Accepted]      = "respond"
	ReadLease      Method[None, Lease]                  = "lease"
	AcquireControl Method[None, Lease]                  = "acquire_control"
	TakeControl    Method[None, Lease]                  = "take_control"
	Heartbeat      Method[None, Lease]                  = "heartbeat"
	Detach         Method[None, Lease]                  = "detach"
	Close          Method[None, Closed]                 = "close"
	Invoke         Method[None, None]                   = "invoke"
	StopTask       Method[None, None]                   = "stop_task"
)

// Call is a JSON-RPC 2.0 request.
type Call struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params,omitempty"`
}

// Answer is a JSON-RPC 2.0 response.
type Answer struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

// ErrorName says what kind of failure an Error is.
type ErrorName string

// The names of an Error.
const (
	Unauthenticated    ErrorName = "unauthenticated"
	Unauthorized       ErrorName = "unauthorized"
	ControllerRequired ErrorName = "controller_required"
	LeaseExpired       ErrorName = "lease_expired"
	InvalidArgument    ErrorName = "invalid_argument"
	NotFound           ErrorName = "not_found"
	Busy               ErrorName = "busy"
	UnsupportedAction  ErrorName = "unsupported_action"
	Execution          ErrorName = "execution"
	Transport          ErrorName = "transport"
)

// Error is a refusal or a failure.
type Error struct {
	Name        ErrorName  `json:"name"`
	Message     string     `json:"message"`
	Code        int        `json:"code,omitempty"`
	Operation   string     `json:"operation,omitempty"`
	Permission  Permission `json:"permission,omitempty"`
	Holder      string     `json:"holder,omitempty"`
	ExpiresAtMs int64      `json:"expiresAtMs,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// serverError is JSON-RPC's code for any failure that has none of its own.
const serverError = -32000

// Errorf makes an Error of that name.
func Errorf(name ErrorName, format string, args ...any) *Error {
	code := serverError
	if name == InvalidArgument {
		code = jsonrpc.InvalidParams
	}
	return &Error{Name: name, Code: code, Message: fmt.Sprintf(format, args...)}
}
