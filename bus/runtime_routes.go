package bus

// The routes that act on a live process.
var (
	// StartRuntime starts or resumes an agent's harness, unless it runs already.
	StartRuntime = Route[Target, Runtime]{Subject: "ctl.runtime.start", OwnerOnly: true}
	// DescribeRuntime is StartRuntime's reply without starting anything.
	DescribeRuntime = Route[Target, Runtime]{Subject: "ctl.runtime.describe"}
	// StopRuntime ends the harness and every process under it. Later mail resumes it.
	StopRuntime = Route[Target, Runtime]{Subject: "ctl.runtime.stop", OwnerOnly: true}
	// ResetRuntime stops the harness and forgets its session. The mailbox stays.
	ResetRuntime = Route[Target, Runtime]{Subject: "ctl.runtime.reset", OwnerOnly: true}
	// SubmitInput gives the agent a person's own words, starting it if need be.
	// They are in the log before it replies, once for each id. What comes of them is
	// there too, and in TURNS: InputTaken or InputRefused with that id.
	SubmitInput = Route[Input, Accepted]{Subject: "ctl.runtime.input", OwnerOnly: true}
	// RecordInput stores a person's input. RecordWithdrawal fails one that is in no attempt, and says whether it did.
	RecordInput      = Route[Input, None]{Subject: "record.input"}
	RecordWithdrawal = Route[Interrupt, Interrupted]{Subject: "record.withdrawal"}
	// InterruptTurn stops a turn and the tools that it started.
	InterruptTurn = Route[Interrupt, Interrupted]{Subject: "ctl.runtime.interrupt", OwnerOnly: true}
	// AnswerApproval answers a request, once. A refused answer leaves it waiting.
	AnswerApproval = Route[Verdict, Approval]{Subject: "ctl.runtime.respond", OwnerOnly: true}
)

// Runtime describes a hosted agent's process.
type Runtime struct {
	Peer
	Capabilities Capabilities `json:"capabilities"`
	Turn         string       `json:"turn,omitempty"` // the one that runs
}

// Input is a person's own words for a hosted agent.
type Input struct {
	Name   string  `json:"name"`
	ID     string  `json:"id,omitempty"` // chosen by the daemon if empty
	Text   string  `json:"text"`
	Images []Image `json:"images,omitempty"`
	// Mode Wake joins a running turn where the harness can be steered, and
	// otherwise acts as AfterTurn. Queue only joins, and fails if it cannot.
	Mode Mode `json:"mode,omitempty"`
}

// NewInputID gives an ID for an Input.
func NewInputID() string { return "i-" + RandomHex(12) }

// Accepted says what was done with an Input: Started, Steered or OutcomeWaiting.
type Accepted struct {
	ID      string  `json:"id"`
	Outcome Outcome `json:"outcome"`
}

// Interrupt stops the running turn. With Turn, only that one. With Input, only
// the turn that took that input; an input that still waits is withdrawn.
type Interrupt struct {
	Name  string `json:"name"`
	Turn  string `json:"turn,omitempty"`
	Input string `json:"input,omitempty"`
}

// Interrupted says whether there was anything to stop.
type Interrupted struct {
	Interrupted bool `json:"interrupted"`
}

// Decision is the owner's word on an Approval.
type Decision string

// The decisions.
const (
	Allow           Decision = "allow"
	AllowForSession Decision = "allow_for_session"
	Deny            Decision = "deny"
)

// Verdict answers an Approval.
type Verdict struct {
	ID       string   `json:"id"`
	Decision Decision `json:"decision"`
	// Text is the answer to a Question, or the reason for a denial.
	Text string `json:"text,omitempty"`
	// Answers, in place of Text, has one answer for each of the request's questions.
	Answers []string `json:"answers,omitempty"`
}
