package embedded

import (
	"bytes"
	"os"
	"testing"

	"supercode/bus/internal/streams"
	"supercode/scripts/lab/must"
)

// FuzzBlock checks that whatever becomes of a block, only events that were written are read from it.
func FuzzBlock(f *testing.F) {
	sound := must.Have(os.ReadFile(blockPath("testdata/format1", streams.Events, 1)))
	f.Add(sound[:min(len(sound), 1<<10)])
	f.Fuzz(func(t *testing.T, block []byte) {
		for e := range entries(1, block) {
			if !e.removed && !bytes.Contains(sound, e.data(block)) {
				t.Errorf("event %d reads as %q", e.seq, e.data(block))
			}
		}
	})
}
