package fsck

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash"
	"iter"
	"strconv"

	"github.com/minio/highwayhash"
	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus/internal/streams"
)

// JetStream keeps a stream in numbered block files, each a run of entries:
//
//	length(4) sequence(8) time(8) subjectLength(2) subject [headerLength(4) header] data checksum(8)
const (
	entryHead    = 22
	checksumSize = 8
	hasHeaderBit = 1 << 31
	// Higher bits of a sequence mark an entry that stands for a removed message.
	sequenceMask = 1<<62 - 1
)

// entry is a sound entry of a block.
type entry struct {
	seq        uint64
	removed    bool // it stands for a gap in the sequence, and holds no event
	start, end int
}

// placeInBatch is the event's number within its atomic batch, or 1 if it was published alone.
func (e entry) placeInBatch(block []byte) uint64 {
	raw := block[e.start:e.end]
	if binary.LittleEndian.Uint32(raw)&hasHeaderBit == 0 {
		return 1
	}
	body := raw[entryHead+int(binary.LittleEndian.Uint16(raw[20:])):]
	_, value, _ := bytes.Cut(body[4:4+binary.LittleEndian.Uint32(body)], []byte("\n"+server.JSBatchSeq+": "))
	value, _, _ = bytes.Cut(value, []byte("\r"))
	if len(value) == 0 {
		return 1
	}
	place, _ := strconv.ParseUint(string(value), 10, 64) // the checksum covers it
	return place
}

func rawSeq(head []byte) uint64 { return binary.LittleEndian.Uint64(head[4:]) }

// checksummer is the hash that JetStream keys with a name.
func checksummer(name string) hash.Hash64 {
	key := sha256.Sum256([]byte(name))
	sum, _ := highwayhash.New64(key[:]) // fails only for a key of another length
	return sum
}

// entries yields the sound entries of a block of EVENTS, finding its way again after damage.
func entries(index int, block []byte) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		sum := checksummer(fmt.Sprintf("%s-%d", streams.Events, index))
		scratch := make([]byte, 0, checksumSize)
		for at := 0; at < len(block); {
			length := soundLength(block[at:], sum, scratch)
			if length == 0 {
				at++
				continue
			}
			seq := rawSeq(block[at:])
			if !yield(entry{seq: seq & sequenceMask, removed: seq > sequenceMask, start: at, end: at + length}) {
				return
			}
			at += length
		}
	}
}

// soundLength is the length of the entry that data begins with, or zero if there is none.
func soundLength(data []byte, sum hash.Hash64, scratch []byte) int {
	if len(data) < entryHead+checksumSize {
		return 0
	}
	word := binary.LittleEndian.Uint32(data)
	length, subjectEnd := int(word&^hasHeaderBit), entryHead+int(binary.LittleEndian.Uint16(data[20:]))
	// No log is that long; the test spares hashing at almost every offset of a damaged stretch.
	seq := rawSeq(data) & sequenceMask
	if length > len(data) || subjectEnd > length-checksumSize || seq == 0 || seq >= 1<<40 {
		return 0
	}
	body := data[subjectEnd : length-checksumSize]
	if word&hasHeaderBit != 0 {
		// The checksum does not cover the header's length.
		if len(body) < 4 || int(binary.LittleEndian.Uint32(body)) != bytes.Index(body[4:], []byte("\r\n\r\n"))+4 {
			return 0
		}
		body = body[4:]
	}
	sum.Reset()
	sum.Write(data[4:20])
	sum.Write(data[entryHead:subjectEnd])
	sum.Write(body)
	if !bytes.Equal(sum.Sum(scratch), data[length-checksumSize:length]) {
		return 0
	}
	return length
}
