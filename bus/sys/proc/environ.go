package proc

import (
	"errors"
	"strings"

	"supercode/bus"
)

// Environ gives the variables, as K=V, with which a running process of this user was started.
func Environ(p bus.Process) ([]string, error) {
	block, err := environBlock(p.PID)
	if !Alive(p) {
		return nil, ErrGone
	}
	variables := strings.FieldsFunc(block, func(r rune) bool { return r == 0 })
	if err == nil && len(variables) == 0 {
		err = errors.New("the system shows none")
	}
	return variables, err
}
