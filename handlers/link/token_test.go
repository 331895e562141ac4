package link

import (
	"testing"

	"supercode/bus"
)

func TestAHubThatListensEverywhereOffersAddressesThatCanBeDialed(t *testing.T) {
	for _, listening := range []string{":7422", "0.0.0.0:7422", "[::]:7422", "devbox:7422", "[::1]:7422"} {
		addresses, err := dialable(listening)
		if err != nil || len(addresses) == 0 || checkDialable(addresses) != nil {
			t.Errorf("%s gives %v, %v", listening, addresses, err)
		}
	}
	for _, address := range []string{":7422", "0.0.0.0:7422", "devbox", "devbox:0", "devbox:70000", "tls://devbox:7422", "user@devbox:7422"} {
		if err := checkDialable([]string{address}); bus.CodeOf(err) != bus.Invalid {
			t.Errorf("%s gives %v", address, err)
		}
	}
}
