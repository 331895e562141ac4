// Package embedded runs nats-server inside the daemon. It owns the accounts,
// the listeners, the two streams, and backups of them. It uses JetStream through
// its public API, and leaves what is in the files to package fsck.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"supercode/bus"
	"supercode/bus/embedded/fsck"
	"supercode/bus/sys/home"
)

// serverTimeout bounds a wait for the server in this process, which only a fault can use up.
const serverTimeout = time.Minute

// Options says where the store is and how to open it.
type Options struct {
	Home home.Dir
	// TurnsMaxBytes bounds TURNS. Zero is the default of config.toml.
	TurnsMaxBytes int64
	// AcceptLoss goes on without the events that a damaged log has lost, now and
	// at later starts. The log gets a new ID.
	AcceptLoss bool
	// Progress, if set, hears now and then how a long start goes.
	Progress func(text string)
}

// Server is the bus and its store. The caller holds the home's lock while it runs.
type Server struct {
	home      home.Dir
	secrets   secrets
	nats      *server.Server
	outside   *server.Account
	log       *Log
	listeners listeners

	recovering     sync.WaitGroup
	stopRecovering context.CancelFunc

	mu     sync.Mutex
	conns  []*nats.Conn
	closed bool
}

// Start checks the store and opens it, upgrading a log of an older format. No other process
// gets in until Listen. A log that is not whole gives a *fsck.DamageError, and is left as it was.
func Start(options Options) (_ *Server, err error) {
	if options.TurnsMaxBytes == 0 {
		options.TurnsMaxBytes = home.DefaultConfig().TurnsMaxBytes
	}
	if options.Progress == nil {
		options.Progress = func(string) {}
	}
	if err := options.Home.Make(); err != nil {
		return nil, err
	}
	if err := finishRewrite(options.Home); err != nil {
		return nil, err
	}
	found, err := fsck.Prepare(options.Home, options.AcceptLoss)
	if err != nil {
		return nil, err
	}
	s := &Server{home: options.Home, secrets: secrets{Daemon: bus.RandomHex(24)}}
	s.secrets.Outside, err = s.home.MakeBusPassword()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	logger := newLogger()
	if err := s.startBus(logger); err != nil {
		return nil, fmt.Errorf("starting the bus: %w", err)
	}
	conn, err := s.Connect("log")
	if err != nil {
		return nil, err
	}
	store := &store{home: s.home, nats: s.nats, conn: conn, lost: found.Record.Lost, turnsMaxBytes: options.TurnsMaxBytes, failed: logger.writeFailed, progress: options.Progress}
	info, err := store.start(found, options.AcceptLoss)
	if err != nil {
		return nil, err
	}
	s.log, err = newLog(store, found.Record.Epoch, info)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	s.stopRecovering = stop
	s.recovering.Go(func() { s.log.reopenAfterFailures(ctx, logger.alarm) })
	return s, s.serveConsumerRequests()
}

func (s *Server) startBus(logger *logger) error {
	options, err := natsOptions(s.home, s.secrets)
	if err != nil {
		return err
	}
	s.nats, err = startNATS(options, logger)
	if err != nil {
		return err
	}
	s.outside, err = s.nats.LookupAccount(outsideAccount)
	return err
}

func startNATS(options *server.Options, logger *logger) (*server.Server, error) {
	if err := os.MkdirAll(options.StoreDir, 0o700); err != nil {
		return nil, err
	}
	started, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	started.SetLogger(logger, false, false)
	started.Start()
	if fatal := logger.fatal.Load(); fatal != nil {
		err = errors.New(*fatal)
	} else if !started.ReadyForConnections(serverTimeout) {
		err = errors.New("it did not become ready")
	}
	if err != nil {
		stopNATS(started)
		return nil, err
	}
	return started, nil
}

func stopNATS(running *server.Server) {
	running.Shutdown()
	running.WaitForShutdown()
}

// Connect gives a connection to the private account, which Close closes.
func (s *Server) Connect(name string) (*nats.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, nats.ErrConnectionClosed
	}
	conn, err := nats.Connect("", nats.InProcessServer(s.nats), nats.Name(name),
		nats.UserInfo(daemonUser, s.secrets.Daemon), nats.Timeout(serverTimeout), nats.PingInterval(0),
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
	s.listeners.shut()
	if s.log != nil {
		s.stopRecovering()
		s.recovering.Wait()
		s.log.close()
	}
	for _, conn := range s.conns {
		_ = conn.FlushTimeout(time.Second) // fails if its user has closed it
		conn.Close()
	}
	if s.nats != nil {
		stopNATS(s.nats)
	}
	s.listeners.wait()
	if s.log != nil {
		fsck.NoteCleanStop(s.home, s.log.Last())
	}
}
