package stdio

import (
	"io"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"supercode/bus"
	"supercode/bus/sys/proc"
)

// flood is a harness that prints that many lines of 1 KiB, as fast as they are read.
type flood struct {
	proc.Child
	lines   int64
	printed atomic.Int64
	done    chan struct{}
}

func (f *flood) Read(buffer []byte) (int, error) {
	if f.printed.Load() == f.lines {
		return 0, io.EOF
	}
	f.printed.Add(1)
	return copy(buffer, strings.Repeat("x", 1023)+"\n"), nil
}

func (f *flood) Write(data []byte) (int, error) { return len(data), nil }
func (f *flood) Close() error                   { return nil }
func (f *flood) Stdin() io.WriteCloser          { return f }
func (f *flood) Stdout() io.Reader              { return f }
func (f *flood) Done() <-chan struct{}          { return f.done }
func (f *flood) Err() error                     { return nil }
func (f *flood) Stop()                          {}

func TestUnreadEventsHoldTheHarnessBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		process := &flood{lines: 20_000, done: make(chan struct{})}
		p := New(process)
		p.Run("flood", func(line []byte) { p.Output(bus.Output{Text: string(line)}) }, func(error) {})
		synctest.Wait()
		held := process.printed.Load()
		if held > 2000 {
			t.Errorf("%d KiB were taken from the harness, though nobody reads events", held)
		}
		if err := p.Send([]byte("a call")); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if now := process.printed.Load(); now < held+1000 || now == process.lines {
			t.Errorf("a call, whose reply comes behind the output, moved the reader from %d KiB to %d", held, now)
		}
		read := int64(0)
		for range p.Events() {
			read++
		}
		if read != process.lines {
			t.Errorf("%d events of %d were read", read, process.lines)
		}
	})
}
