package httpserve

import (
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuietStreamIsKeptAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reply := httptest.NewRecorder()
		s := OpenStream(reply)
		time.Sleep(40 * time.Second)
		err := WriteEvent(s, Label{}, "a")
		s.Close()
		if got := reply.Body.String(); got != ":\n\n:\n\ndata: \"a\"\n\n" || err != nil {
			t.Errorf("the stream is %q (%v)", got, err)
		}
	})
}
