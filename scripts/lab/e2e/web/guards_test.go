package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"supercode/bus"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// link is what `supercode web` has printed.
type link struct{ origin, address, key string }

func openLink(t *testing.T, w *world.World, flags ...string) link {
	t.Helper()
	parsed := must.Get(url.Parse(world.MustJSON[bus.WebLink](t, w, append([]string{"web"}, flags...)...).URL))(t)
	key, found := strings.CutPrefix(parsed.Fragment, "key=")
	if !found || len(key) < 32 || parsed.RawQuery != "" || parsed.Path != "/" {
		t.Fatalf("the link %s should have a long credential, in its fragment alone", parsed)
	}
	return link{parsed.Scheme + "://" + parsed.Host, parsed.Host, key}
}

// get asks the link's server for a path under a host's name, and gives the status and the headers.
func (l link) get(t *testing.T, c *http.Client, path, host, origin string) (int, http.Header) {
	t.Helper()
	request := must.Get(http.NewRequestWithContext(world.Context(t), http.MethodGet, l.origin+path, nil))(t)
	request.Host, request.Close = host, true
	if origin != "" {
		request.Header.Set("Origin", origin)
	}
	response, err := c.Do(request)
	must.Pass(t, err)
	defer response.Body.Close()
	return response.StatusCode, response.Header
}

// frame has the fields of every message on the socket.
type frame struct {
	Nonce string          `json:"nonce,omitempty"`
	Proof string          `json:"proof,omitempty"`
	ID    int             `json:"id,omitempty"`
	Route string          `json:"route,omitempty"`
	Body  json.RawMessage `json:"body,omitempty"`
	Error *bus.Error      `json:"error,omitempty"`
}

// dial shakes hands as the page does, and fails if the daemon does not let it in.
func (l link) dial(t *testing.T, origin string) (*websocket.Conn, error) {
	t.Helper()
	ctx := world.Context(t)
	conn, _, err := websocket.Dial(ctx, l.origin+"/socket", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {origin}}}) //nolint:bodyclose // Dial closes it
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = conn.CloseNow() })
	var greeting frame
	must.Pass(t, errors.Join(wsjson.Write(ctx, conn, frame{Nonce: "ours"}), wsjson.Read(ctx, conn, &greeting)))
	mac := hmac.New(sha256.New, []byte(l.key))
	mac.Write([]byte("page " + greeting.Nonce))
	must.Pass(t, wsjson.Write(ctx, conn, frame{Proof: hex.EncodeToString(mac.Sum(nil))}))
	return conn, wsjson.Read(ctx, conn, &greeting)
}

func call(t *testing.T, conn *websocket.Conn, route string) (reply frame, err error) {
	t.Helper()
	err = wsjson.Write(world.Context(t), conn, frame{ID: 1, Route: route, Body: json.RawMessage("{}")})
	for err == nil && reply.ID != 1 {
		err = wsjson.Read(world.Context(t), conn, &reply)
	}
	return reply, err
}

func refusal(t *testing.T, w *world.World, says string, args ...string) {
	t.Helper()
	if result := w.Run(args...); result.Code == 0 || !strings.Contains(result.Stderr, says) {
		t.Errorf("want a refusal that says %q: %s", says, result)
	}
}

func TestOnlyTheLinkOpensThePage(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	l := openLink(t, w)
	must.Contain(t, "the link", l.origin, "http://127.0.0.1:")
	for _, c := range []struct {
		path, host, origin string
		status             int
	}{
		{"/", l.address, "", http.StatusOK},
		{"/main.js", "localhost:9", "http://localhost:9", http.StatusOK},
		{"/", "rebound.example", "", http.StatusForbidden},
		{"/socket", "rebound.example", "http://rebound.example", http.StatusForbidden},
		{"/socket", l.address, "http://127.0.0.1:9", http.StatusForbidden},
		{"/socket", l.address, "null", http.StatusForbidden},
	} {
		status, header := l.get(t, http.DefaultClient, c.path, c.host, c.origin)
		if status != c.status || header.Get("Referrer-Policy") != "no-referrer" || !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v got %d, with %v", c, status, header)
		}
	}

	guess := l
	guess.key = strings.Repeat("0", len(l.key))
	if _, err := guess.dial(t, l.origin); err == nil {
		t.Error("a wrong credential is let in")
	}
	conn := must.Get(l.dial(t, l.origin))(t)
	must.Contain(t, "who", string(must.Get(call(t, conn, bus.ListPeers.Subject))(t).Body), `"owner":true`)
	for _, route := range []string{bus.BusAccess.Subject, bus.OpenWeb.Subject, bus.RecordMail.Subject} {
		if reply := must.Get(call(t, conn, route))(t); reply.Error == nil || reply.Error.Code != bus.Forbidden {
			t.Errorf("%s gave %+v", route, reply)
		}
	}

	w.Must(t, "web", "--off")
	if reply, err := call(t, conn, bus.ListPeers.Subject); err == nil {
		t.Errorf("an open page outlasts --off: %s", reply.Body)
	}
	w.Must(t, "daemon", "restart")
	if _, err := net.Dial("tcp", l.address); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("something still listens: %v", err)
	}
	next := openLink(t, w)
	next.key = l.key
	if _, err := next.dial(t, next.origin); err == nil {
		t.Error("a revoked credential is let in")
	}
	if strings.Contains(w.DaemonLog(), l.key) {
		t.Error("the daemon's log has the credential")
	}
}

func TestTheLinkLastsWhileItsPortIsOurs(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	l := openLink(t, w)
	must.Pass(t, w.KillDaemon())
	w.Must(t, "who")
	must.Get(l.dial(t, l.origin))(t)

	other := must.Get(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer other.Close()
	refusal(t, w, "address already in use", "web", "--listen", other.Addr().String())
	refusal(t, w, "needs TLS", "web", "--listen", "0.0.0.0:8484")
	refusal(t, w, "either", "web", "--off", "--listen", "8484")
	if again := openLink(t, w); again != l {
		t.Fatalf("the link was %v, and is %v", l, again)
	}

	w.Must(t, "daemon", "stop")
	taken := must.Get(net.Listen("tcp", l.address))(t)
	w.Must(t, "who")
	must.Pass(t, taken.Close())
	if next := openLink(t, w, "--listen", l.address); next.key == l.key {
		t.Error("the credential outlasts another program's use of its port")
	}
}

func TestATunnelAndTLS(t *testing.T) {
	t.Parallel()
	w := world.ForTest(t)
	local := openLink(t, w)
	must.Pass(t, w.Configure("[web]\nurl = 'http://desk.example'"))
	refusal(t, w, "web.url", "web")
	must.Pass(t, w.Configure("[web]\nurl = 'https://Desk.example/'"))
	if l := openLink(t, w); l.origin != "https://desk.example" || l.key != local.key {
		t.Errorf("the link is %v", l)
	}
	if status, _ := local.get(t, http.DefaultClient, "/", "desk.example", ""); status != http.StatusOK {
		t.Errorf("the tunnel's name gets %d", status)
	}
	must.Get(local.dial(t, "https://desk.example"))(t)

	// Its certificate is for 127.0.0.1 and example.com, and its client trusts that.
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	pair := issuer.TLS.Certificates[0]
	for name, block := range map[string]*pem.Block{
		"cert.pem": {Type: "CERTIFICATE", Bytes: pair.Certificate[0]},
		"key.pem":  {Type: "PRIVATE KEY", Bytes: must.Get(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))(t)},
	} {
		must.Pass(t, os.WriteFile(w.State.Path(name), pem.EncodeToMemory(block), 0o600))
	}
	must.Pass(t, w.Configure("[web]\ntls_cert = 'cert.pem'\ntls_key = 'key.pem'"))
	secure := openLink(t, w)
	for host, want := range map[string]int{secure.address: http.StatusOK, "example.com": http.StatusOK, "desk.example": http.StatusForbidden} {
		if status, _ := secure.get(t, issuer.Client(), "/", host, ""); status != want || !strings.HasPrefix(secure.origin, "https://") {
			t.Errorf("%s as %s gets %d", secure.origin, host, status)
		}
	}
}
