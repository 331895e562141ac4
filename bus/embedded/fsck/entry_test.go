package fsck

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"testing"

	"supercode/scripts/lab/must"
)

// sampleBlock holds events 1 to 11.
func sampleBlock() []byte { return must.Have(os.ReadFile(blockPath("../testdata/format1", 1))) }

func TestEveryChangedByteCostsExactlyItsEvent(t *testing.T) {
	data := sampleBlock()
	if got := parseBlock(1, data).Events.String(); got != "1 to 11" {
		t.Fatalf("the unchanged block holds %s", got)
	}
	for entry := range entries(1, slices.Clone(data)) {
		for at := entry.start; at < entry.end; at++ {
			for _, bit := range []byte{0x01, 0x80} {
				data[at] ^= bit
				if lost := parseBlock(1, data).Events.Absent(Between(1, 11)).String(); lost != fmt.Sprint(entry.seq) {
					t.Fatalf("byte %d of event %d costs events %q", at-entry.start, entry.seq, lost)
				}
				data[at] ^= bit
			}
		}
	}
}

// FuzzBlock checks that whatever becomes of a block, only entries that were written are read from it.
func FuzzBlock(f *testing.F) {
	sound := sampleBlock()
	f.Add(sound[:min(len(sound), 1<<10)])
	f.Fuzz(func(t *testing.T, data []byte) {
		for e := range entries(1, data) {
			if !bytes.Contains(sound, data[e.start:e.end]) {
				t.Errorf("event %d reads as %q", e.seq, data[e.start:e.end])
			}
		}
		parseBlock(1, data)
	})
}
