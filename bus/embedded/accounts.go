package embedded

import (
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"supercode/bus"
	"supercode/bus/internal/streams"
	"supercode/bus/sys/home"
)

const (
	outsideAccount = "OUTSIDE" // every other process; streams.Account is the daemon's own
	daemonUser     = "daemon"

	// With no limit set, a stream's MaxBytes would be reserved against the free disk.
	maxStore  = 1 << 62
	maxMemory = 1 << 30

	apiPrefix     = "$JS.API."
	outsidePrefix = streams.OutsideAPI // apiPrefix, as the outside account sees it
	checkedPrefix = "checked."         // where its requests to make a consumer arrive, to be checked
)

// secrets are the passwords of the two accounts. The daemon's is never written down.
type secrets struct{ Daemon, Outside string }

// outsideService is a kind of request that goes from the outside account to the private one.
type outsideService struct {
	outside, private string
	streamed         bool          // it may have many replies
	within           time.Duration // how long a reply may take
}

// outsideServices is all that the outside account can ask for.
func outsideServices() []outsideService {
	const forever = 365 * 24 * time.Hour // a reply's route also ends with its asker's connection
	var all []outsideService
	for _, subject := range []string{"cmd.>", "query.>", "ctl.>", "harness.>"} {
		all = append(all, outsideService{outside: subject, private: subject, within: forever})
	}
	all = append(all, outsideService{outside: "$JS.ACK.>", private: "$JS.ACK.>", within: serverTimeout})
	api := func(prefix string, streamed bool, within time.Duration, calls ...string) {
		for _, call := range calls {
			call = strings.Replace(call, "%", streams.Events, 1)
			all = append(all, outsideService{outsidePrefix + call, prefix + call, streamed, within})
		}
	}
	api(apiPrefix, false, serverTimeout, "INFO", "STREAM.NAMES", "STREAM.INFO.%", "STREAM.MSG.GET.%",
		"CONSUMER.NAMES.%", "CONSUMER.LIST.%", "CONSUMER.INFO.%.*", "CONSUMER.DELETE.%.*")
	api(apiPrefix, true, serverTimeout, "DIRECT.GET.%", "DIRECT.GET.%.>")
	api(apiPrefix, true, time.Hour, "CONSUMER.MSG.NEXT.%.*")
	api(checkedPrefix, false, serverTimeout, "CONSUMER.CREATE.%", "CONSUMER.CREATE.%.>", "CONSUMER.DURABLE.CREATE.%.*")
	return all
}

// account is one entry of the server's configuration, a line an element. Much of
// it, such as JetStream for an account, has no other way into server.Options.
type account struct {
	name                              string
	jetStream                         bool
	users, exports, imports, mappings []string
}

func (a account) String() string {
	lines := func(elements []string) string { return strings.Join(elements, "\n") }
	return fmt.Sprintf("%s {\njetstream: %t\nusers: [\n%s\n]\nexports: [\n%s\n]\nimports: [\n%s\n]\nmappings: {\n%s\n}\n}\n",
		a.name, a.jetStream, lines(a.users), lines(a.exports), lines(a.imports), lines(a.mappings))
}

func accounts(passwords secrets) []account {
	const events = bus.EventPrefix + ">"
	private := account{
		name:      streams.Account,
		jetStream: true,
		users:     []string{fmt.Sprintf("{user: %q, password: %q}", daemonUser, passwords.Daemon)},
		exports:   []string{fmt.Sprintf("{stream: %q, accounts: [%s]}", events, outsideAccount)},
	}
	outside := account{
		name:    outsideAccount,
		imports: []string{fmt.Sprintf("{stream: {account: %s, subject: %q}}", streams.Account, events)},
		// Permissions do not cover reply subjects, so an answer could be aimed at
		// sc.> and pass for an event. A mapping catches it, and leaves imports alone.
		mappings: []string{fmt.Sprintf("%q: %q", events, "misdirected.>")},
	}
	var allowed []string
	for _, c := range outsideServices() {
		kind := "singleton"
		if c.streamed {
			kind = "stream"
		}
		private.exports = append(private.exports, fmt.Sprintf("{service: %q, accounts: [%s], response_type: %s, response_threshold: %q}",
			c.private, outsideAccount, kind, c.within))
		outside.imports = append(outside.imports, fmt.Sprintf("{service: {account: %s, subject: %q}, to: %q}", streams.Account, c.private, c.outside))
		if !strings.HasPrefix(c.outside, outsidePrefix) {
			allowed = append(allowed, fmt.Sprintf("%q", c.outside))
		}
	}
	// Under the prefix, what is not imported has no responder, which a client hears at once.
	allowed = append(allowed, fmt.Sprintf("%q", outsidePrefix+">"))
	outside.users = []string{fmt.Sprintf("{user: %q, password: %q, permissions: {publish: {allow: [%s]}}}",
		home.BusUser, passwords.Outside, strings.Join(allowed, ", "))}
	return []account{private, outside}
}

// natsOptions gives the options of a server whose store is the log of dir.
func natsOptions(dir home.Dir, passwords secrets) (*server.Options, error) {
	var config strings.Builder
	for _, account := range accounts(passwords) {
		config.WriteString(account.String())
	}
	options := &server.Options{}
	if err := options.ProcessConfigString("accounts {\n" + config.String() + "}\n"); err != nil {
		return nil, err
	}
	options.ServerName = "supercode"
	options.DontListen = true // Server.Serve accepts, once the daemon is ready
	options.NoSigs = true
	options.MaxPayload = bus.MaxPayload
	options.MaxPending = 8 * bus.MaxPayload
	options.WriteDeadline = serverTimeout / 2
	options.AuthTimeout = (serverTimeout / 2).Seconds()
	options.DisableShortFirstPing = true

	options.JetStream = true
	options.DisableJetStreamBanner = true
	options.StoreDir = dir.Log()
	options.SyncAlways = true // by default JetStream acknowledges before it syncs
	options.JetStreamMaxStore = maxStore
	options.JetStreamMaxMemory = maxMemory
	options.StreamMaxBufferedSize = 1 << 30 // the publishers bound what they have in flight
	return options, nil
}
