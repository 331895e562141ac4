package bus

import "time"

// ReadHistory gives a page of what has happened. A session gets only what it or its workers are party to.
var ReadHistory = Route[HistoryQuery, HistoryPage]{Subject: "query.history"}

// The limits of a HistoryQuery.
const (
	MaxHistoryPage = 5000 // entries
	MaxPattern     = 1000 // bytes of Grep
	MaxHistoryWait = 5 * time.Minute
)

// HistoryQuery selects entries. Its zero value selects all, from the first.
type HistoryQuery struct {
	// Name keeps what one agent did, and the mail that it was sent. It may be a deleted agent's.
	Name  string    `json:"name,omitempty"`
	Since time.Time `json:"since,omitzero"`
	Until time.Time `json:"until,omitzero"` // the first time that is left out
	// Grep is a regular expression (RE2) that an entry's subject or text must match.
	Grep string `json:"grep,omitempty"`
	// Kinds, if set, are the only ones wanted. Leaving out those of an agent's output spares reading it.
	Kinds []EntryKind `json:"kinds,omitempty"`
	// Excerpt, if set, makes each text one line of at most that many characters, around what Grep matched.
	Excerpt int `json:"excerpt,omitempty"`

	// Last, if set, asks for only the newest that many, and for no more than one page holds.
	Last int `json:"last,omitempty"`
	// After is the Next of an earlier page, and Before is the Earlier of one.
	After  HistoryCursor `json:"after,omitzero"`
	Before HistoryCursor `json:"before,omitzero"`
	// Wait is how long the reply may wait for an entry, if there is none yet.
	Wait Duration `json:"wait,omitempty"`
}

// HistoryCursor is a place between two entries: the last record before it in each of the two streams.
type HistoryCursor struct {
	Events uint64 `json:"events"`
	Turns  uint64 `json:"turns"`
}

// HistoryPage is a run of entries, oldest first.
type HistoryPage struct {
	Entries []Entry `json:"entries"`
	// Next is where the page ends. More says that the history goes on from there, even if this page is empty.
	Next HistoryCursor `json:"next"`
	More bool          `json:"more,omitempty"`
	// Earlier, in the reply to Last, is where the page begins, if there may be older entries.
	Earlier HistoryCursor `json:"earlier,omitzero"`
}

// EntryKind says what an Entry tells of.
type EntryKind string

// The kinds of entry that come from the log, with what ID and Text then are.
const (
	// Agent has sent these to To. ID is the message's, and Text its body.
	MailEntry     EntryKind = "mail"
	TaskEntry     EntryKind = "task"     // an ask
	AnswerEntry   EntryKind = "answer"   // the result of the task in ReplyTo
	ProgressEntry EntryKind = "progress" // a report on the task in ID
	InputEntry    EntryKind = "input"    // a person's own words
	NoticeEntry   EntryKind = "notice"   // supercode's own words

	// These befell the message in ID, which Agent had sent to To. Text is the reason.
	HeldEntry      EntryKind = "held"
	ReleasedEntry  EntryKind = "released"
	FailedEntry    EntryKind = "failed"
	CancelledEntry EntryKind = "cancelled"
	RetriedEntry   EntryKind = "retried"

	TurnStartedEntry EntryKind = "turn_started" // ID is the turn's
	TurnEndedEntry   EntryKind = "turn_ended"   // Status is a TurnStatus or "paused", and Text the error
	// ApprovalEntry is a request for the owner, whose Status is an ApprovalKind. It also ends with its turn.
	ApprovalEntry       EntryKind = "approval"
	ApprovalClosedEntry EntryKind = "approval_closed" // Status is the Decision, if the owner gave one
	// PausedEntry has a PauseKind for Status, and may be repeated. A reset and a hand-over end a pause too.
	PausedEntry  EntryKind = "paused"
	ResumedEntry EntryKind = "resumed"
	StalledEntry EntryKind = "stalled" // Text names the last tool
	ProblemEntry EntryKind = "problem" // any other row of `status`, whose Status is a ProblemKind

	CreatedEntry    EntryKind = "created"     // Text is its harness
	HandedOverEntry EntryKind = "handed_over" // Text is its new harness
	ResetEntry      EntryKind = "reset"
	StoppedEntry    EntryKind = "stopped" // its process has ended, and any turn with it; Text is why
	DeletedEntry    EntryKind = "deleted"
)

// The kinds of entry that come from an agent's output. ID is the turn's.
const (
	SaidEntry       EntryKind = "said" // dated when the agent had finished saying it
	ToolEntry       EntryKind = "tool" // a call, in one line
	ToolFailedEntry EntryKind = "tool_failed"
	ToolResultEntry EntryKind = "tool_result" // only under Grep: the line that matched
	CompactedEntry  EntryKind = "compacted"
)

// Entry is one thing that happened: a line of `supercode log`.
type Entry struct {
	At    time.Time `json:"at"`
	Agent string    `json:"agent"` // its name today
	Kind  EntryKind `json:"kind"`
	// Text is in the words of a sender, a model or a harness, and is empty where the kind says it all.
	Text string `json:"text"`
	ID   string `json:"id,omitempty"`

	Mailbox string `json:"mailbox"` // the agent's
	To      string `json:"to,omitempty"`
	Subject string `json:"subject,omitempty"`
	ReplyTo string `json:"reply_to,omitempty"`
	Status  string `json:"status,omitempty"`
	Tool    string `json:"tool,omitempty"` // the name of the tool that was called
	// Tokens and Cost are those of a turn that has ended.
	Tokens Tokens `json:"tokens,omitzero"`
	Cost   int64  `json:"cost_micros,omitempty"`
}

// StreamRecord is an encoded event or output, with its place in its stream.
type StreamRecord struct {
	Seq     uint64
	Mailbox string // set on an output; an event has its own
	Data    []byte
}
