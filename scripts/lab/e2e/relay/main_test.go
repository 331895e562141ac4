package relay

import (
	"os"
	"testing"

	"supercode/bus/sys/proc"
)

func TestMain(m *testing.M) { proc.Guard(); os.Exit(m.Run()) }
