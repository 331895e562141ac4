package turnlog

import (
	"strconv"
	"testing"

	"supercode/bus"
)

// give appends the outputs of a keeper's events, two for each, which should get the numbers from to to.
func (r *rig) give(from, to uint64) {
	for seq := from; seq <= to; seq++ {
		r.AppendAt("worker", int64(seq+1)/2*100, bus.Output{Kind: bus.TextDelta, Text: strconv.FormatUint(seq, 10)})
	}
}

// lose numbers some outputs, as a live reader would see them, that never reach the stream.
func (r *rig) lose(cursors ...int64) {
	f, _ := r.feed("worker")
	for _, cursor := range cursors {
		f.advance(cursor)
		_, err := f.counter.next()
		r.check(err)
	}
	r.crash(false)
}

func TestAReplayMakesGoodWhatACrashLost(t *testing.T) {
	r := newRig(t, 0)
	r.give(1, 5)
	r.lose(300, 400)
	if cursor := r.Cursor("worker"); cursor != 300 {
		t.Errorf("the cursor is %d", cursor)
	}
	r.Replay("worker", 100)
	// This reader has seen the lost outputs, and is back before they are.
	followed := make(chan error)
	go func() {
		_, err := r.follow(7, 10, nil)
		followed <- err
	}()
	r.give(3, 10)
	r.check(<-followed)
	r.wantFollow(0, 10, nil)
	if last := r.Last("worker"); last != 10 {
		t.Errorf("there are %d outputs", last)
	}
}

func TestALostNumberGoesToNoOtherOutput(t *testing.T) {
	for name, story := range map[string]func(*rig){
		"one of the lost is the daemon's own": func(r *rig) {
			r.lose(0, 300)
			r.Replay("worker", 0)
			r.give(7, 7)
		},
		"the keeper has let go of them": func(r *rig) {
			r.lose(300, 300)
			r.Replay("worker", 300)
			r.give(7, 7)
		},
		"the keeper dies before it has given them": func(r *rig) {
			r.lose(300, 300)
			r.Replay("worker", 0)
			r.Append("worker", bus.Output{Kind: bus.RuntimeEnded, Text: "7"})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 0)
			r.give(1, 4)
			story(r)
			r.wantFollow(2, 4, ErrCursor)
			r.wantFollow(6, 7, nil)
		})
	}
}
