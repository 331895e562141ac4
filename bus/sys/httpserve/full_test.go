package httpserve

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"supercode/scripts/lab/must"
)

func TestAFullPortRefusesOnlyWhenEveryConnectionIsBeingServed(t *testing.T) {
	const files = 256
	var limit syscall.Rlimit
	must.Pass(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	must.Pass(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: files, Max: limit.Max}))
	defer func() { must.Pass(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit)) }()

	listener := must.Get(net.Listen("tcp", "127.0.0.1:0"))(t)
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		ended <- Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			wait := func() error {
				w.(http.Flusher).Flush()
				<-r.Context().Done()
				return nil
			}
			if r.URL.Path == "/handshake" {
				_ = Authenticate(r, wait)
				return
			}
			_ = wait()
		}))
	}()
	defer func() {
		stop()
		must.Pass(t, <-ended)
	}()

	for i := range files / 8 {
		silent := must.Get(net.Dial("tcp", listener.Addr().String()))(t)
		defer silent.Close()
		if i%2 == 0 {
			must.Get(silent.Write([]byte("GET /handshake HTTP/1.1\r\nHost: x\r\n\r\n")))(t)
		}
	}
	get := func() *http.Response {
		return must.Get((&http.Transport{DisableKeepAlives: true}).RoundTrip(must.Have(http.NewRequest(http.MethodGet, "http://"+listener.Addr().String(), nil))))(t)
	}
	for served, began := 0, time.Now(); served < files/8; {
		response := get()
		if response.StatusCode == http.StatusOK {
			served++
			defer response.Body.Close()
			continue
		}
		response.Body.Close()
		// After a third of Patience, the server would give up on them anyway.
		if time.Since(began) > Patience*3/10 {
			t.Fatalf("silent connections keep request %d out", served+1)
		}
		time.Sleep(10 * time.Millisecond)
	}
	response := get()
	defer response.Body.Close()
	if text := string(must.Have(io.ReadAll(response.Body))); response.StatusCode != http.StatusServiceUnavailable || !strings.Contains(text, "256 open files") {
		t.Errorf("one too many gets %s: %s", response.Status, text)
	}
}
