package service_test

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/embedded"
	"supercode/bus/service"
	"supercode/bus/sys/home"
	"supercode/scripts/lab/must"
)

func TestACallerThatIsSlowToGreetHoldsUpNobodyElseAndKeepsItsOrder(t *testing.T) {
	server := must.Get(embedded.Start(embedded.Options{Home: home.Dir(t.TempDir())}))(t)
	defer server.Close()
	conn := must.Get(server.Connect("test"))(t)
	mux := service.NewMux(conn, nil)
	defer mux.Close()

	const slow, quick, each = 1, 2, 50
	greeted := make(chan struct{})
	mux.Greet = func(ctx context.Context, caller bus.Caller) {
		if caller.Ancestors[0] == slow {
			select {
			case <-greeted:
			case <-ctx.Done():
			}
		}
	}
	route := bus.Route[int, bus.None]{Subject: "cmd.count"}
	begun := make(chan int, 2*each)
	service.HandleInOrder(mux, route, func(_ context.Context, _ bus.Caller, n int) func() (bus.None, error) {
		begun <- n
		return func() (bus.None, error) { return bus.None{}, nil }
	})
	for _, caller := range []int{slow, quick} {
		for n := range each {
			header := nats.Header{bus.CallerHeader: {`{"ancestors":[` + strconv.Itoa(caller) + `]}`}}
			must.Pass(t, conn.PublishMsg(&nats.Msg{Subject: route.Subject, Header: header, Data: []byte(strconv.Itoa(caller*each + n))}))
		}
	}
	expect := func(caller int) {
		var got, want []int
		for n := range each {
			want = append(want, caller*each+n)
			select {
			case n := <-begun:
				got = append(got, n)
			case <-time.After(time.Minute):
				t.Fatalf("caller %d got only %v served", caller, got)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("caller %d was served in the order %v", caller, got)
		}
	}
	expect(quick)
	close(greeted)
	expect(slow)
}
