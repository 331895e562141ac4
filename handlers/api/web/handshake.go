package web

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"supercode/bus"
)

// handshakeLimit is how long a stranger may hold a socket.
const handshakeLimit = 10 * time.Second

// greeting is a step of the handshake.
type greeting struct {
	Nonce   string `json:"nonce,omitempty"`
	Proof   string `json:"proof,omitempty"`
	Version string `json:"version,omitempty"`
}

// handshake has each end prove that it knows the token, and neither sends it. An open page keeps
// dialling while the daemon is away, and must give nothing to a program that takes the port meanwhile.
//
//	page:   its nonce
//	daemon: the proof of that, and its own nonce
//	page:   the proof of that
//	daemon: its version
func handshake(ctx context.Context, conn *websocket.Conn, token string) error {
	ctx, cancel := context.WithTimeout(ctx, handshakeLimit)
	defer cancel()
	var first, second greeting
	if err := wsjson.Read(ctx, conn, &first); err != nil {
		return err
	}
	nonce := bus.RandomHex(16)
	if err := wsjson.Write(ctx, conn, greeting{Nonce: nonce, Proof: prove(token, "daemon", first.Nonce)}); err != nil {
		return err
	}
	if err := wsjson.Read(ctx, conn, &second); err != nil {
		return err
	}
	if !hmac.Equal([]byte(second.Proof), []byte(prove(token, "page", nonce))) {
		return errors.New("the page does not have the link's credential")
	}
	return wsjson.Write(ctx, conn, greeting{Version: bus.Version})
}

func prove(token, prover, nonce string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(prover + " " + nonce))
	return hex.EncodeToString(mac.Sum(nil))
}
