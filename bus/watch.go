package bus

// WatchMail gives the mail events after a place in the log that the caller may see. It waits some minutes for there to be one.
var WatchMail = Route[MailWatch, MailEvents]{Subject: "query.watch"}

// MailWatch is a place in the log, and the recipient whose mail is wanted, or "" for everybody's.
type MailWatch struct {
	After   uint64 `json:"after"`
	Mailbox string `json:"mailbox,omitempty"`
}

// MailEvents is a run of events. Next is the After of the following run.
type MailEvents struct {
	Events []Sequenced `json:"events"`
	Next   uint64      `json:"next"`
}

// Sequenced is an event with its place in the log.
type Sequenced struct {
	Sequence uint64 `json:"seq"`
	Event
}
