package fsck

import (
	"fmt"

	"supercode/bus/sys/home"
)

// DamageError is a log that is not whole.
type DamageError struct {
	Home    home.Dir
	Cause   string
	Missing Spans // as far as can be told
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the log in %s is damaged: %s.\nGo back to a backup with `supercode daemon restore FILE`, "+
		"or keep what is left with `supercode daemon rebuild --accept-loss`", e.Home.Log(), e.Detail())
}

// Detail is the cause and the missing events, without the remedies.
func (e *DamageError) Detail() string {
	switch e.Missing.Count() {
	case 0:
		return e.Cause
	case 1:
		return fmt.Sprintf("%s, and event %v is missing", e.Cause, e.Missing)
	}
	return fmt.Sprintf("%s, and events %v are missing", e.Cause, e.Missing)
}
