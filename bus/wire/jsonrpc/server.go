package jsonrpc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"unicode/utf8"

	"supercode/bus/sys/httpserve"
)

// The codes of the errors that ReadRequest and ReadParams give. All but the last are standard.
const (
	ParseError     = -32700
	InvalidRequest = -32600
	InvalidParams  = -32602
	Incomplete     = -32000 // the body broke off
)

func errorf(code int, format string, args ...any) error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// ReadRequest reads the body of an HTTP request as one call. Its errors are *Error, and it gives the ID even with one, if that was read.
func ReadRequest(body io.Reader) (Request, error) {
	text, err := httpserve.ReadBody(body)
	switch {
	case errors.Is(err, httpserve.ErrTooLarge):
		return Request{}, errorf(InvalidRequest, "%v; send fewer or smaller images", err)
	case err != nil:
		return Request{}, errorf(Incomplete, "the request did not arrive whole: %v", err)
	case !utf8.Valid(text):
		return Request{}, errorf(ParseError, "the request is not UTF-8 text")
	}
	var call struct {
		Version string          `json:"jsonrpc"`
		ID      json.RawMessage `json:"id"`
		Method  string          `json:"method"`
		Params  json.RawMessage `json:"params"`
	}
	switch err = decode("the request", InvalidRequest, bytes.TrimPrefix(text, []byte("\ufeff")), &call); {
	case err != nil:
	case call.Version != "" && call.Version != Version:
		err = errorf(InvalidRequest, "jsonrpc must be %q", Version)
	case call.Method == "":
		err = errorf(InvalidRequest, `the request needs a "method"`)
	}
	return Request{ID: call.ID, Method: call.Method, Params: call.Params}, err
}

// ReadParams reads a call's parameters. None, null and an empty list all give the zero value.
func ReadParams[Params any](text json.RawMessage) (params Params, err error) {
	if len(text) > 0 && string(text) != "[]" {
		err = decode("params", InvalidParams, text, &params)
	}
	return params, err
}

// decode is json.Unmarshal with errors in JSON's terms, not Go's.
func decode[T any](what string, code int, text []byte, into *T) error {
	err := json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kinds := map[reflect.Kind]string{
			reflect.String: "a string", reflect.Bool: "true or false", reflect.Slice: "an array",
			reflect.Int: "a whole number", reflect.Int64: "a whole number", reflect.Uint64: "a whole number, 0 or more",
		}
		return errorf(code, "%s must be %s", cmp.Or(wrong.Field, what), cmp.Or(kinds[wrong.Type.Kind()], "an object"))
	}
	if err != nil {
		return errorf(ParseError, "%s is not JSON: %v", what, err)
	}
	return nil
}

// response has room for any error, since each protocol that is served over HTTP has a form of its own.
type response[Result, Failure any] struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id"`
	Result  *Result         `json:"result,omitempty"`
	Error   *Failure        `json:"error,omitempty"`
}

// WriteResult answers the call with that id over HTTP.
func WriteResult[Result any](w http.ResponseWriter, id json.RawMessage, result Result) {
	httpserve.WriteJSON(w, http.StatusOK, response[Result, Empty]{Version: Version, ID: id, Result: &result})
}

// WriteError refuses the call with that id over HTTP.
func WriteError[Failure any](w http.ResponseWriter, status int, id json.RawMessage, failure *Failure) {
	httpserve.WriteJSON(w, status, response[Empty, Failure]{Version: Version, ID: id, Error: failure})
}
