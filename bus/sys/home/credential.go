package home

import (
	"os"
	"strings"
	"unicode/utf8"

	"supercode/bus"
)

// BusUser is the NATS user of every process but the daemon.
const BusUser = "supercode"

const passwordName = "bus.password"

// BusPassword reads BusUser's password.
func (d Dir) BusPassword() (string, error) {
	text, err := os.ReadFile(d.Path(passwordName))
	return strings.TrimSpace(string(text)), err
}

// MakeBusPassword gives BusUser's password, and makes one if there is none that a client could send.
func (d Dir) MakeBusPassword() (string, error) {
	if password, _ := d.BusPassword(); password != "" && utf8.ValidString(password) {
		return password, os.Chmod(d.Path(passwordName), 0o600)
	}
	password := bus.RandomHex(24)
	return password, WriteFile(d.Path(passwordName), []byte(password+"\n"))
}
