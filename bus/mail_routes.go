package bus

import "time"

// The routes of mail.
var (
	// SendMessage stores a message, then waits as Send.Until says.
	SendMessage = Route[Send, Progress]{Subject: "cmd.message.send"}
	// AckMessages says that the reader has these messages. They are delivered, or in a session that can show it, handed.
	AckMessages = Route[Selection, Changed]{Subject: "cmd.message.ack"}
	// CancelMessages withdraws mail that cannot have arrived. A session may withdraw its own.
	CancelMessages = Route[Selection, Changed]{Subject: "cmd.message.cancel"}
	// ReleaseMessages offers held mail again, and mail whose retries ran out.
	ReleaseMessages = Route[Selection, Changed]{Subject: "cmd.message.release", OwnerOnly: true}
	// RetryMessages tries failed mail and asks again. A session may retry its own.
	RetryMessages = Route[Selection, Retried]{Subject: "cmd.message.retry"}
	// AbandonTasks gives up asks, and those that their work has caused. A session may abandon its own.
	AbandonTasks = Route[Selection, Changed]{Subject: "cmd.message.abandon"}
	// DismissProblems clears rows of `status` that only report.
	DismissProblems = Route[Dismissal, Changed]{Subject: "cmd.status.dismiss", OwnerOnly: true}

	// ReadInbox lends unread mail to a reader. It stays unread until AckMessages.
	ReadInbox = Route[Read, Page]{Subject: "ctl.mailbox.read"}

	// ShowMessage gives a message with its receipts.
	ShowMessage = Route[Lookup, Report]{Subject: "query.message"}
	// ShowThread gives the thread of a message, oldest first.
	ShowThread = Route[Lookup, Page]{Subject: "query.thread"}
	// AwaitProgress waits for a message to come as far as asked.
	AwaitProgress = Route[Await, Progress]{Subject: "query.progress"}
	// ListProblems gives everything that is stuck, oldest first.
	ListProblems = Route[None, []Problem]{Subject: "query.status"}

	// RecordFetch logs the attempt by which a session takes its own mail as a tool's result, and gives the messages that it got.
	RecordFetch = Route[Fetch, Changed]{Subject: "record.fetch"}
	// RecordCancel is CancelMessages, once the mailer has made sure that no reader has the mail.
	RecordCancel = Route[Withdrawal, Changed]{Subject: "record.cancel"}
	// RecordMail stores a message that a door received on a sender's behalf, once for each id.
	// One that has nowhere to go is stored as failed, and its sender is told.
	RecordMail = Route[Filed, Progress]{Subject: "record.mail"}
)

// FirstAttemptWait bounds a send that names no Until.
const FirstAttemptWait = 10 * time.Second

// Send is a new message, or one for each of several. It has recipients, ReplyTo, or both.
type Send struct {
	// To is a recipient, or a list of them with commas between.
	To string `json:"to,omitempty"`
	// In its place, Repo is a directory whose repository's agents get it, or Workers has the sender's workers get it.
	Repo    string `json:"repo,omitempty"`
	Workers bool   `json:"workers,omitempty"`

	ReplyTo string `json:"reply_to,omitempty"`
	Body    string `json:"body"`
	Subject string `json:"subject,omitempty"`
	As      string `json:"as,omitempty"`
	Key     string `json:"key,omitempty"`
	// ID, from NewMessageID, lets a client repeat a request whose reply it lost.
	ID string `json:"id,omitempty"`

	Queue     bool `json:"queue,omitempty"`
	AfterTurn bool `json:"after_turn,omitempty"`
	Ask       bool `json:"ask,omitempty"`
	// Interrupt ends the recipient's running turn first.
	Interrupt bool `json:"interrupt,omitempty"`
	// Progress reports on the ask in ReplyTo without answering it. No message is stored.
	Progress bool `json:"progress,omitempty"`
	// Source counts only on the owner's own mail.
	Source TextSource `json:"source,omitempty"`

	// Until is Stored, Handed or Delivered. Empty waits for the first attempt.
	Until   State    `json:"until,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
}

// Filed is a Send whose sender a door has established.
type Filed struct {
	From string `json:"from"` // a mailbox
	Send Send   `json:"send"`
}

// Await waits on a stored message.
type Await struct {
	ID string `json:"id"`
	// Until is as in Send, or Answered.
	Until State `json:"until,omitempty"`
	// Timeout of zero means no limit, except on the first attempt.
	Timeout Duration `json:"timeout,omitempty"`
	// Yield ends the wait as soon as other mail is unread for the message's
	// sender, so that two agents that ask each other do not deadlock.
	Yield bool `json:"yield,omitempty"`
	// Known, if set, ends the wait as soon as there is News beyond it, so that the caller can tell its user.
	Known *News `json:"known,omitempty"`
}

// News is what the user of a long wait is told on the way.
type News struct {
	// Approval is the oldest request for which the work waits.
	Approval string `json:"approval,omitempty"`
	// Paused says why the work is paused.
	Paused string `json:"paused,omitempty"`
	// Notes counts the reports of progress.
	Notes int `json:"notes,omitempty"`
}

// Progress is how far a message has come.
type Progress struct {
	ID      string  `json:"id"`
	To      string  `json:"to"` // an address
	ToName  string  `json:"to_name"`
	State   State   `json:"state"`
	Outcome Outcome `json:"outcome"`
	// Reason says in plain words what it waits for, or why it is held or failed.
	Reason string `json:"reason"`
	// Reached is true if it came as far as the caller asked.
	Reached bool `json:"reached"`
	// Each is set in the reply to a send to several, and has all its messages.
	Each []Progress `json:"each,omitempty"`
	News
	// Progress is the latest reports on an ask, oldest first.
	Progress []string `json:"progress,omitempty"`

	// Answer is empty, and Reached false, for a session that has been given the answer already or may not have it.
	Answer     string `json:"answer,omitempty"`
	AnswerKind string `json:"answer_kind,omitempty"` // "reply" or "turn_text"
	// AnswerID is the mail that carries the answer or the failure. Whoever
	// waited acknowledges it, so that it does not arrive a second time.
	AnswerID string `json:"answer_id,omitempty"`
	// Placement is set on the task of a spawn.
	*Placement
}

// The kinds of answer.
const (
	ReplyAnswer = "reply"
	// InterimAnswer is the latest progress, which a client gives in place of the answer when its wait runs out.
	InterimAnswer = "interim"
)

// HasNews reports whether p says something of which the caller wants to hear.
func (a Await) HasNews(p Progress) bool { return a.Known != nil && p.News != *a.Known }

// AnswerClaim is the subject to which a client subscribes for as long as it
// waits for the answer to ask. Meanwhile that answer is not offered as mail.
// Nothing is ever published there: the subscription ends with its process.
func AnswerClaim(ask string) string { return "_INBOX.answer." + ask }

// Selection picks messages by id, or for ReleaseMessages by their recipient.
type Selection struct {
	IDs  []string `json:"ids,omitempty"`
	Name string   `json:"name,omitempty"`
	As   string   `json:"as,omitempty"`
	// Always, for ReleaseMessages, also grants a Trust from each message's sender to its recipient.
	Always bool `json:"always,omitempty"`
}

// Fetch is the messages that a mailbox's session is about to be given by a tool.
type Fetch struct {
	Mailbox string   `json:"mailbox"`
	IDs     []string `json:"ids"`
}

// Retried says how far each retried message has come.
type Retried struct {
	Messages []Progress `json:"messages"`
}

// Dismissal picks rows of `status` by their ids, or all that only report.
type Dismissal struct {
	IDs []string `json:"ids,omitempty"`
	All bool     `json:"all,omitempty"`
}

// Withdrawal is the messages that the mailbox By cancels.
type Withdrawal struct {
	IDs []string `json:"ids"`
	By  string   `json:"by"`
}

// Changed lists the messages that a command affected.
type Changed struct {
	IDs []string `json:"ids"`
}

// Read asks for the caller's mail, oldest first.
type Read struct {
	As    string `json:"as,omitempty"`
	Limit int    `json:"limit,omitempty"` // 50 if zero
	After uint64 `json:"after,omitempty"` // the Next of an earlier page
	// Budget bounds the page's bodies in bytes, PageBytes at most. A page always has room for one message.
	Budget int `json:"budget,omitempty"`
	// All includes mail that was read, held or failed.
	All bool `json:"all,omitempty"`
	// Wait blocks until there is some, or for Timeout if that is set.
	Wait    bool     `json:"wait,omitempty"`
	Timeout Duration `json:"timeout,omitempty"`
	// Reader is an _INBOX subject to which the caller subscribes until it has
	// acknowledged the page. Meanwhile nobody else is given those messages.
	// Without it, the read is a peek.
	Reader string `json:"reader,omitempty"`
}

// Lookup names a message.
type Lookup struct {
	ID    string `json:"id"`
	After uint64 `json:"after,omitempty"` // the Next of an earlier page
}

// Page is a run of messages.
type Page struct {
	Messages []Message `json:"messages"`
	// Next is the cursor of the following page, or zero if this is the last.
	Next uint64 `json:"next,omitempty"`
	// Remaining counts an inbox's messages after this page.
	Remaining int `json:"remaining,omitempty"`
}

// Report is all that is known of a message.
type Report struct {
	Message
	Receipts   []Receipt `json:"receipts"`
	Reason     string    `json:"reason"` // as in Progress
	Progress   []string  `json:"progress,omitempty"`
	Answer     string    `json:"answer"`
	AnswerKind string    `json:"answer_kind,omitempty"`
	AnswerID   string    `json:"answer_id,omitempty"`
}

// ProblemKind sorts the rows of `status`.
type ProblemKind string

// The kinds of problem.
const (
	ApprovalProblem    ProblemKind = "approval"
	HeldProblem        ProblemKind = "held"
	UndeliveredProblem ProblemKind = "undelivered"
	FailedTurnProblem  ProblemKind = "failed_turn"
	UnansweredProblem  ProblemKind = "unanswered"
	FailedProblem      ProblemKind = "failed" // a message or an ask
	PausedProblem      ProblemKind = "paused"
	StalledProblem     ProblemKind = "stalled"
	// LostSessionProblem is an agent that had to start afresh, because its transcript has gone.
	LostSessionProblem ProblemKind = "lost_session"
)

// Problem is something that is stuck.
type Problem struct {
	Kind   ProblemKind `json:"kind"`
	ID     string      `json:"id"`
	Agent  string      `json:"agent"`
	Since  time.Time   `json:"since"`
	Reason string      `json:"reason"`
	Remedy string      `json:"remedy"` // a command
	// NeedsOwner is false of what will clear by itself, such as an ask that is being worked on.
	NeedsOwner bool `json:"needs_owner"`
}
