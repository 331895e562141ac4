package frontend

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	protocol "supercode/bus/wire/frontend"
	"supercode/handlers/harness/remote"
)

func TestALeaseLastsAsLongAsItIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLease()
		expect := func(err error, name protocol.ErrorName, holder string) {
			t.Helper()
			got := ""
			if controller := l.snapshot().Controller; controller != nil {
				got = controller.ClientID
			}
			if remote.NameOf(err) != name || got != holder {
				t.Fatalf("got %v and the holder %q, want %q and %q", err, got, name, holder)
			}
		}
		succeed, fail := func() error { return nil }, func() error { return errors.New("no") }
		const almost = leaseTTL - time.Millisecond

		expect(l.acquire("", false), protocol.InvalidArgument, "")
		expect(l.act("a", fail), "", "")
		expect(l.act("a", succeed), "", "a")
		time.Sleep(almost)
		expect(l.heartbeat("a"), "", "a")
		time.Sleep(almost)
		expect(l.act("a", succeed), "", "a")
		time.Sleep(almost)
		expect(l.act("b", succeed), protocol.ControllerRequired, "a")
		expect(l.heartbeat("b"), "", "a")
		expect(l.act("a", fail), "", "a")
		time.Sleep(time.Millisecond)
		expect(l.heartbeat("a"), protocol.LeaseExpired, "")
		expect(l.act("b", func() error {
			time.Sleep(2 * leaseTTL)
			expect(l.acquire("a", false), protocol.ControllerRequired, "b")
			return l.acquire("a", true)
		}), "", "a")
	})
}

func TestObserversAreThoseSeenLatelyOrStreaming(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLease()
		l.see("caller")
		leave := l.watch("streamer")
		for _, want := range []int{2, 1} {
			if observers := l.snapshot().Observers; len(observers) != want {
				t.Errorf("got %+v, want %d", observers, want)
			}
			time.Sleep(leaseTTL)
		}
		if leave(); len(l.snapshot().Observers) > 0 {
			t.Error("a client that has left is still listed")
		}
	})
}

func TestAControllerLosesTheLeaseWithItsLastStream(t *testing.T) {
	l := newLease()
	first, second, observer := l.watch("a"), l.watch("a"), l.watch("b")
	if err := l.acquire("a", false); err != nil {
		t.Fatal(err)
	}
	first()
	observer()
	if l.snapshot().Controller == nil {
		t.Error("the lease went while its holder had a stream")
	}
	second()
	if controller := l.snapshot().Controller; controller != nil {
		t.Errorf("%s holds the lease with no stream", controller.ClientID)
	}
}
