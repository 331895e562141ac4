package provider

import (
	"errors"
	"fmt"

	"supercode/bus"
	"supercode/bus/wire/jsonrpc"
)

// The codes of a fault.
const (
	unauthenticated = "unauthenticated"
	notFound        = "not_found"
	unsupported     = "unsupported"
	invalidRequest  = "invalid_request"
	rateLimited     = "rate_limited"
	internal        = "internal"
)

// fault is the protocol's error. People read its message.
type fault struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (f *fault) Error() string { return f.Message }

func faultf(code, format string, args ...any) error {
	return &fault{Code: code, Message: fmt.Sprintf(format, args...)}
}

var (
	errNoKey    = &fault{unauthenticated, "the key is missing, wrong or revoked; send one from `supercode provider key create` as Authorization: Bearer KEY"}
	errStopping = &fault{internal, "supercode is stopping; once it is back, send the same request again, and a turn that was under way goes on"}
)

func faultOf(err error) *fault {
	if f, ok := errors.AsType[*fault](err); ok {
		return f
	}
	if malformed, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return &fault{invalidRequest, malformed.Message}
	}
	switch bus.CodeOf(err) {
	case bus.Invalid:
		return &fault{invalidRequest, err.Error()}
	case bus.NotFound:
		return &fault{notFound, err.Error()}
	default:
		return &fault{internal, err.Error()}
	}
}
