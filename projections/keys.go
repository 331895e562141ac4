package projections

import (
	"encoding/binary"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// key is a table's letter and the fields that select a row, each ended by a zero byte.
type key string

const (
	stampKey     key = "#stamp"
	positionKey  key = "#position"
	machineKey   key = "#machine"
	listedPrefix key = "l" // the mailboxes that `who` shows
	allMailboxes key = "b"
	allApprovals key = "g"
	allSetbacks  key = "S"
	// These two come after every other table: see splitFiles.
	allMail   key = "y"
	allBodies key = "z"
)

func (k key) and(field string) key { return k + key(field) + "\x00" }

func (k key) at(seq uint64) key {
	return k + key(binary.BigEndian.AppendUint64(make([]byte, 0, 8), seq))
}

// end is the least key after all those that start with k.
func (k key) end() []byte {
	end := []byte(k)
	end[len(end)-1]++
	return end
}

func mailboxKey(id string) key             { return allMailboxes.and(id) }
func namePrefix(name string) key           { return key("n").and(fold(name)) }
func sessionKey(harness, id string) key    { return key("s").and(harness).and(id) }
func pidKey(pid int) key                   { return key("p").and(strconv.Itoa(pid)) }
func agentKey(name string) key             { return key("a").and(fold(name)) }
func placeKey(id string) key               { return key("i").and(id) }
func threadPrefix(thread string) key       { return key("t").and(thread) }
func sendKey(sender, senderKey string) key { return key("k").and(sender).and(senderKey) }
func ratePrefix(from, to string) key       { return key("r").and(from).and(to) }
func notePrefix(ask uint64) key            { return key("N").at(ask) }
func spentKey(root string) key             { return key("R").and(root) }
func setbackKey(mailbox, id string) key    { return allSetbacks.and(mailbox).and(id) }
func approvalKey(mailbox, id string) key   { return allApprovals.and(mailbox).and(id) }

// A message lies under its place in the log, so that new ones are written, and neighbours read, together.
func mailKey(seq uint64) key { return allMail.at(seq) }
func bodyKey(seq uint64) key { return allBodies.at(seq) }

// fold gives the form in which two spellings of one name are equal.
func fold(name string) string {
	if utf8.RuneCountInString(name) == len(name) {
		return strings.ToLower(name)
	}
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
}

// SameName reports whether a and b are spellings of one name.
func SameName(a, b string) bool { return fold(a) == fold(b) }
