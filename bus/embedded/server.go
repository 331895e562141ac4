// Package embedded runs nats-server inside the daemon. It owns the accounts,
// the listeners, the two streams and their files, and backups of them.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/sys/home"
)

// patience bounds a wait for the server in this process, which only a fault can use up.
const patience = time.Minute

// Options says where the store is and how to open it.
type Options struct {
	Home home.Dir
	// TurnsMaxBytes bounds TURNS. Zero is the default of config.toml.
	TurnsMaxBytes int64
	// AcceptLoss goes on without the events that a damaged log has lost, now and
	// at later starts. The log gets a new ID.
	AcceptLoss bool
}

// Server is the bus and its store. The caller holds the home's lock while it runs.
type Server struct {
	home    home.Dir
	secrets secrets
	nats    *server.Server
	outside *server.Account
	log     *Log
	gate    gate

	mending     sync.WaitGroup
	stopMending context.CancelFunc

	mu     sync.Mutex
	conns  []*nats.Conn
	closed bool
}

// Start checks the store and opens it. No other process gets in until Listen.
// A log that is not whole gives a *DamageError, and is left as it was.
func Start(options Options) (_ *Server, err error) {
	if options.TurnsMaxBytes == 0 {
		options.TurnsMaxBytes = home.DefaultConfig().TurnsMaxBytes
	}
	if err := options.Home.Make(); err != nil {
		return nil, err
	}
	found, err := prepare(options.Home, options.AcceptLoss)
	if err != nil {
		return nil, err
	}
	s := &Server{home: options.Home, secrets: secrets{Daemon: bus.RandomHex(24)}}
	if s.secrets.Outside, err = s.home.MakeBusPassword(); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	logger := newLogger()
	if err := s.startNATS(logger); err != nil {
		return nil, fmt.Errorf("starting the bus: %w", err)
	}
	conn, err := s.Connect("log")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	store := &store{home: s.home, nats: s.nats, conn: conn, turnsMaxBytes: options.TurnsMaxBytes, failed: logger.writeFailed}
	info, err := store.open(ctx, found)
	if _, damaged := errors.AsType[*DamageError](err); damaged && options.AcceptLoss {
		// The events are sound, so the fault is in what JetStream keeps beside them.
		info, err = store.reopen(ctx, consumersDir, filepath.Join(blocksDir, indexFile))
	}
	if err != nil {
		return nil, err
	}
	if s.log, err = newLog(store, found, info); err != nil {
		return nil, err
	}
	mending, stop := context.WithCancel(context.Background())
	s.stopMending = stop
	s.mending.Go(func() { s.log.mend(mending, logger.alarm) })
	return s, s.guardConsumers()
}

func (s *Server) startNATS(logger *logger) error {
	if err := os.MkdirAll(s.home.Log(), 0o700); err != nil {
		return err
	}
	options, err := s.natsOptions()
	if err != nil {
		return err
	}
	if s.nats, err = server.NewServer(options); err != nil {
		return err
	}
	s.nats.SetLogger(logger, false, false)
	s.nats.Start()
	if fatal := logger.fatal.Load(); fatal != nil {
		return errors.New(*fatal)
	}
	if !s.nats.ReadyForConnections(patience) {
		return errors.New("it did not become ready")
	}
	s.outside, err = s.nats.LookupAccount(outsideAccount)
	return err
}

// Connect gives a connection to the private account, which Close closes.
func (s *Server) Connect(name string) (*nats.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nats.ErrConnectionClosed
	}
	conn, err := nats.Connect("", nats.InProcessServer(s.nats), nats.Name(name),
		nats.UserInfo(daemonUser, s.secrets.Daemon), nats.Timeout(patience), nats.PingInterval(0),
		// The server drops a connection that it finds slow, as after the daemon was suspended.
		nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			slog.Warn("bus connection", "name", name, "error", err)
		}))
	if err != nil {
		return nil, err
	}
	s.conns = append(s.conns, conn)
	return conn, nil
}

// Log is stream EVENTS.
func (s *Server) Log() *Log { return s.log }

// Listening says whether another process holds a subscription on exactly this
// subject. A wildcard that matches it does not count.
func (s *Server) Listening(subject string) bool {
	if !server.IsValidLiteralSubject(subject) || !s.outside.SubscriptionInterest(subject) {
		return false
	}
	matching, err := s.nats.Subsz(&server.SubszOptions{Subscriptions: true, Account: outsideAccount, Test: subject, Limit: 1 << 30})
	if err != nil {
		return false
	}
	for _, subscription := range matching.Subs {
		if subscription.Subject == subject {
			return true
		}
	}
	return false
}

// Close delivers what has been published, ends every connection and closes the store.
func (s *Server) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	s.closed = true
	s.gate.shut()
	if s.log != nil {
		s.stopMending()
		s.mending.Wait()
		s.log.close()
	}
	for _, conn := range s.conns {
		_ = conn.FlushTimeout(time.Second) // fails if its user has closed it
		conn.Close()
	}
	if s.nats != nil {
		s.nats.Shutdown()
		s.nats.WaitForShutdown()
	}
	s.gate.wait()
	if s.log != nil {
		// Checking now what this run wrote spares the next start from it.
		if blocks, err := surveyBlocks(s.home, true); err == nil {
			rememberBlocks(s.home, blocks)
		}
	}
}
