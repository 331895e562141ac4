package leaf

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"time"
)

// Identity is the seed of a hub's key.
type Identity [ed25519.SeedSize]byte

// errWrongHub ends a handshake before any credential is sent.
var errWrongHub = errors.New("the machine at that address is not the hub that made the token")

// NewIdentity makes a key.
func NewIdentity() (identity Identity) {
	rand.Read(identity[:])
	return identity
}

func (i Identity) key() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(i[:]) }

// Pin is the public key, which a token carries.
func (i Identity) Pin() string { return pin(i.key().Public().(ed25519.PublicKey)) }

func pin(key ed25519.PublicKey) string { return base64.RawURLEncoding.EncodeToString(key) }

// certificate wraps the key, which is all that a leaf looks at.
func (i Identity) certificate() (tls.Certificate, error) {
	key, template := i.key(), &x509.Certificate{NotAfter: time.Now().AddDate(100, 0, 0)}
	encoded, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{encoded}, PrivateKey: key}, err
}

// pinned trusts that one key, in place of any authority.
func pinned(want string) *tls.Config {
	return &tls.Config{
		MinVersion: tls.VersionTLS13, InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if key, ok := state.PeerCertificates[0].PublicKey.(ed25519.PublicKey); !ok || pin(key) != want {
				return errWrongHub
			}
			return nil
		},
	}
}
