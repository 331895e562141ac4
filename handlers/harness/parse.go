package harness

import (
	"encoding/json"
	"errors"
	"strings"
)

// Decode reads what it can of a harness's JSON, and reports whether it was JSON at all. A member of
// an unexpected type stays empty: kinds of line that we do not use give our field names other types.
func Decode[T any](data []byte) (value T, ok bool) {
	err := json.Unmarshal(data, &value)
	_, mismatch := errors.AsType[*json.UnmarshalTypeError](err)
	return value, err == nil || mismatch
}

// Parse is Decode for a caller that treats what is not JSON as empty.
func Parse[T any](data []byte) T {
	value, _ := Decode[T](data)
	return value
}

// Option gives the last value of a command-line option, written as NAME VALUE or NAME=VALUE.
func Option(args []string, name string) (value string) {
	for i, arg := range args {
		if joined, ok := strings.CutPrefix(arg, name+"="); ok {
			value = joined
		} else if arg == name && i+1 < len(args) {
			value = args[i+1]
		}
	}
	return value
}
