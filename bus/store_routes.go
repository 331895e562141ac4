package bus

// The routes of the bus itself and of its store.
var (
	// BusAccess says how another process connects.
	BusAccess = Route[None, Access]{Subject: "query.bus", OwnerOnly: true}
	// BackUp writes the log, the turns' output and the private state to one new file.
	BackUp = Route[Backup, Backup]{Subject: "ctl.daemon.backup", OwnerOnly: true}
)

// Access is what a stock NATS client needs.
type Access struct {
	URL      string `json:"url"`
	User     string `json:"user"`
	Password string `json:"password"`
	// JetStreamPrefix takes the place of $JS.API.
	JetStreamPrefix string `json:"jetstream_prefix"`
}

// Backup is a backup file. A request gives only the path, which is absolute.
type Backup struct {
	Path   string `json:"path"`
	Events uint64 `json:"events,omitempty"`
	Bytes  int64  `json:"bytes,omitempty"`
}
