package embedded

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

// snapshot is a stream as it was at one moment, on its way from JetStream: a compressed archive
// of its state, its consumers and its messages. JetStream gives up on one that is not read for 5 s.
type snapshot struct {
	ctx    context.Context
	store  *store
	stream string
	state  server.StreamState
	chunks *nats.Subscription
	unread []byte // of the current chunk
	ended  bool
	// sender begins the subjects that acknowledge its chunks, and twins counts the other senders that have yet to give up.
	sender string
	twins  int
}

// chunkBytes is also the window, so a sender whose chunk is not acknowledged sends no other.
const chunkBytes = 128 << 10

var errUnreadable = errors.New("JetStream cannot read the stream")

func (s *store) snapshot(ctx context.Context, stream string, withConsumers bool) (*snapshot, error) {
	chunks, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	taken := &snapshot{ctx: ctx, store: s, stream: stream, chunks: chunks}
	var answer server.JSApiStreamSnapshotResponse
	request := server.JSApiStreamSnapshotRequest{DeliverSubject: chunks.Subject, NoConsumers: !withConsumers, ChunkSize: chunkBytes, WindowSize: chunkBytes}
	if err := call(ctx, s.conn, "STREAM.SNAPSHOT."+stream, request, &answer); err != nil {
		taken.Close()
		return nil, err
	}
	taken.state = *answer.State
	return taken, nil
}

// Close ends the snapshot, whether or not it was read to its end.
func (s *snapshot) Close() { _ = s.chunks.Unsubscribe() } // it fails only on a closed connection

// Read gives the compressed archive, and acknowledges each chunk as it takes it.
func (s *snapshot) Read(p []byte) (int, error) {
	if len(s.unread) == 0 && !s.ended {
		chunk, err := s.next()
		if err != nil {
			return 0, err
		}
		switch status := chunk.Header.Get("Status"); status {
		case "", "204":
		case "500":
			return 0, fmt.Errorf("%w: %s", errUnreadable, chunk.Header.Get("Description"))
		default:
			return 0, fmt.Errorf("JetStream ended the snapshot: %s %s", status, chunk.Header.Get("Description"))
		}
		s.unread, s.ended = chunk.Data, len(chunk.Data) == 0
	}
	if s.ended {
		return 0, io.EOF
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// next takes the next chunk of one sender. After each reopen, JetStream serves every request once more, and so sends
// one more twin of the snapshot. A twin is left to time out. One that fits in a chunk is whole, and nothing after it is read.
func (s *snapshot) next() (*nats.Msg, error) {
	ctx, cancel := context.WithTimeout(s.ctx, serverTimeout)
	defer cancel()
	for {
		chunk, err := s.chunks.NextMsgWithContext(ctx)
		switch {
		case err != nil:
			return nil, err
		case s.twins > 0 && chunk.Header.Get("Status") == "408":
			s.twins--
		case chunk.Reply == "":
			return chunk, nil
		case strings.HasPrefix(chunk.Reply, s.sender):
			// The subject ends with the chunk's size and number.
			tokens := strings.Split(chunk.Reply, ".")
			s.sender = strings.Join(tokens[:len(tokens)-2], ".") + "."
			return chunk, chunk.Respond(nil)
		default:
			s.twins++
		}
	}
}

// copyTo writes the snapshot with each message as edit, if there is one, gives it. A copy
// of EVENTS is whole or an error. One of a damaged TURNS ends where the damage begins.
func (s *snapshot) copyTo(to io.Writer, edit Edit) error {
	compressed := s2.NewWriter(to, s2.WriterConcurrency(1))
	in, out := archive.NewReader(s2.NewReader(s)), archive.NewWriter(compressed)
	var messages uint64
	for first := true; ; first = false {
		header, entry, err := readEntry(in)
		if errors.Is(err, errUnreadable) && s.stream == streams.Turns {
			slog.Warn("the rest of the output of past turns is left out", "error", err)
			if !first {
				break
			}
			// Not even the stream's state came through. The next read fails too, and ends the copy.
			header, entry, err = &archive.Header{Name: "state.json", PayloadSize: 2}, []byte("{}"), nil
		}
		if err != nil {
			return err
		}
		if header.Name == "" { // the archive's end
			break
		}
		if header.Sequence != 0 {
			messages++
		}
		if header.Sequence != 0 && edit != nil {
			data, err := edit(Message{Seq: header.Sequence, Subject: header.Name, Data: entry[header.HeaderSize:]})
			if err != nil {
				return err
			}
			entry, header.PayloadSize = append(entry[:header.HeaderSize], data...), int64(len(data))
		}
		if err := out.WriteHeader(header); err != nil {
			return err
		}
		if _, err := out.Write(entry); err != nil {
			return err
		}
	}
	// A snapshot passes in silence over what JetStream has dropped.
	if s.stream == streams.Events && messages != s.state.Msgs {
		return s.store.unreadable()
	}
	return errors.Join(out.WriteHeader(&archive.Header{}), out.Close(), compressed.Close())
}

func readEntry(in *archive.Reader) (*archive.Header, []byte, error) {
	header, err := in.Next()
	if err != nil {
		return nil, nil, err
	}
	entry := make([]byte, header.HeaderSize+header.PayloadSize)
	_, err = io.ReadFull(in, entry)
	return header, entry, err
}

// loadSnapshot makes a stream in the log of dir, where no server runs, and syncs nothing. It
// runs a server of its own, since one with SyncAlways would sync after every message.
func loadSnapshot(dir home.Dir, config server.StreamConfig, from io.Reader) error {
	options, err := natsOptions(dir, secrets{Daemon: bus.RandomHex(24), Outside: bus.RandomHex(24)})
	if err != nil {
		return err
	}
	options.SyncAlways = false
	logger := newLogger()
	loader, err := startNATS(options, logger)
	if err != nil {
		return err
	}
	account, err := loader.LookupAccount(streams.Account)
	if err == nil {
		_, err = account.RestoreStreamV2(&config, from)
	}
	stopNATS(loader)
	if err == nil && len(logger.writeFailed) > 0 {
		err = errors.New(<-logger.writeFailed)
	}
	return err
}
