package service

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/nats-io/nats.go"

	"supercode/bus"
)

// decode reads a request. encoding/json would silently replace bytes that are not UTF-8.
func decode[Request any](msg *nats.Msg, request *Request) error {
	if !utf8.Valid(msg.Data) {
		return bus.Errorf(bus.Invalid, "the request on %s is not UTF-8 text", msg.Subject)
	}
	if err := json.Unmarshal(msg.Data, request); err != nil {
		return bus.Errorf(bus.Invalid, "the request on %s is not the JSON that it takes: %v", msg.Subject, err)
	}
	return nil
}
