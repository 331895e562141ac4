package link

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestANetworkThatFailsAfterTheStartIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &Linker{keyring: &keyring{now: settings{Hub: &hubSettings{Address: "no address"}}}, faulted: make(chan struct{}, 1)}
		l.life, l.stop = context.WithCancel(t.Context())
		go l.Run(t.Context()) //nolint:errcheck // it gives nil
		synctest.Wait()

		if l.resume() == nil {
			t.Fatal("the hub listens")
		}
		for range 2 {
			last := l.fault.Load()
			time.Sleep(relisten)
			if synctest.Wait(); l.fault.Load() == last {
				t.Fatalf("nothing was tried after %v", *last)
			}
		}
	})
}
