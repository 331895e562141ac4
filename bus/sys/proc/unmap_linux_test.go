package proc

import (
	"slices"
	"testing"
)

func TestOnlyPagesThatTheFileCanGiveAgainAreUnmapped(t *testing.T) {
	const smaps = `1000-2000 r-xp 00000000 fe:00 7 /bin/program
Rss:                   4 kB
Anonymous:             0 kB
2000-3000 r--p 00001000 fe:00 7 /bin/program
Anonymous:             4 kB
3000-4000 rw-p 00002000 fe:00 7 /bin/program
Anonymous:             0 kB
4000-5000 r--p 00000000 fe:00 8 /lib/libc.so
Anonymous:             0 kB
`
	if got := unchangedRegions(smaps, "/bin/program"); !slices.Equal(got, []region{{0x1000, 0x2000}}) {
		t.Errorf("got %x", got)
	}
}
