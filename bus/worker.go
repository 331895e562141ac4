package bus

// TeamTrusted is the event of a person's yes to a root's workers, whatever their freedom.
const TeamTrusted EventType = "agent.trusted"

// The routes of parents and workers.
var (
	// SpawnAgent makes an agent and asks it its task, in one step. A repeat gives the first one's reply.
	SpawnAgent = Route[Spawn, Spawned]{Subject: "ctl.agent.spawn"}
	// StopAgent is StopRuntime for an agent and all the workers under it. A session may stop its own workers.
	StopAgent = Route[Target, Stopped]{Subject: "ctl.agent.stop"}
	// InterruptAgent is InterruptTurn for the owner, or for a session and its own worker.
	InterruptAgent = Route[Target, Interrupted]{Subject: "ctl.agent.interrupt"}
	// RemoveAgent is DeleteAgent that also stops the agent's workers, and clears its worktree away.
	RemoveAgent = Route[Target, Removed]{Subject: "ctl.agent.remove", OwnerOnly: true}
	// ReadAgent gives an agent's latest output. A session may read its own workers'.
	ReadAgent = Route[Target, Recent]{Subject: "query.agent.output"}

	// PlanSpawn decides a spawn as RecordSpawn would, and logs nothing.
	PlanSpawn = Route[Spawn, SpawnPlan]{Subject: "record.spawn.plan"}
	// RecordSpawn logs a spawn, once its agent has what Prepared names.
	RecordSpawn = Route[PreparedSpawn, Spawned]{Subject: "record.spawn"}
	// FindManaged resolves an agent that the caller may manage.
	FindManaged = Route[Target, Identity]{Subject: "record.managed"}
	// RecordRecall gives up the tasks that an agent's parent has given it, and wakes nobody.
	RecordRecall = Route[Recall, None]{Subject: "record.recall"}
	// AnswerConsent is AnswerApproval for a request of which Consent is true. RecordConsent is its part in the log.
	AnswerConsent = Route[Verdict, Approval]{Subject: "record.consent.answer"}
	RecordConsent = Route[Verdict, Approval]{Subject: "record.consent"}
)

// Worktree is an agent's own branch and checkout.
type Worktree struct {
	Repo   string `json:"repo"` // the main checkout
	Dir    string `json:"dir"`
	GitDir string `json:"git_dir"`
	Branch string `json:"branch"`
	// Base is the commit at which the branch began, and From the branch that its creator was on.
	Base string `json:"base"`
	From string `json:"from,omitempty"`
}

// Spawn asks for an agent and its first task.
type Spawn struct {
	Name       string `json:"name"`
	Task       string `json:"task"` // the owner may leave it out
	Harness    string `json:"harness,omitempty"`
	Model      string `json:"model,omitempty"`
	Worktree   bool   `json:"worktree,omitempty"`
	Unattended bool   `json:"unattended,omitempty"`

	// ID is the task's, as in Send.
	ID string `json:"id,omitempty"`
	// Umask is the caller's, for the workers of a terminal.
	Umask int `json:"umask,omitempty"`
	// Consent is set by a caller that can put a question to a person.
	Consent Consent `json:"consent,omitempty"`

	// These are the owner's alone. Settings are the rest of what CreateAgent takes, and Base is where the worktree starts.
	Settings *Agent     `json:"settings,omitempty"`
	Base     string     `json:"base,omitempty"`
	Source   TextSource `json:"source,omitempty"`
}

// Consent says what to do about a worker with more freedom than its parent. If it is empty, the worker waits in `approvals`.
type Consent string

// The values of Consent.
const (
	AskFirst     Consent = "ask"   // spawn nothing, and give the Question
	ConsentGiven Consent = "given" // a person has said yes to that
)

// Placement is where a spawned agent works.
type Placement struct {
	Name   string `json:"name"`
	Cwd    string `json:"cwd"`
	Branch string `json:"branch"`
}

// Spawned is a spawn's task, and its agent.
type Spawned struct {
	Progress
	Agent Identity `json:"agent"`
	// Note is what the caller should know about the worktree.
	Note string `json:"note,omitempty"`
	// Repeated is true if the agent was there already, from the same spawn.
	Repeated bool `json:"repeated,omitempty"`
	// Question, if set, is to be put to a person. Nothing has been spawned.
	Question string `json:"question,omitempty"`
}

// SpawnPlan is the agent that a spawn would make.
type SpawnPlan struct {
	Agent Agent `json:"agent"`
	// Exists is true if the spawn repeats an earlier one.
	Exists bool `json:"exists,omitempty"`
	// Question is set if it needs a person's yes.
	Question string `json:"question,omitempty"`
}

// PreparedSpawn is a Spawn with what has been made for its agent.
type PreparedSpawn struct {
	Spawn       Spawn    `json:"spawn"`
	Environment string   `json:"environment,omitempty"`
	Cwd         string   `json:"cwd,omitempty"`
	Worktree    Worktree `json:"worktree,omitzero"`
}

// Recall names a worker's mailbox, and why its parent's tasks are given up.
type Recall struct {
	Mailbox string `json:"mailbox"`
	Why     string `json:"why"`
}

// Stopped is a stopped agent, and the names of the workers that were stopped with it.
type Stopped struct {
	Runtime
	Workers []string `json:"workers,omitempty"`
}

// Removed is a deleted agent.
type Removed struct {
	Identity
	Workers []string `json:"workers,omitempty"` // stopped with it
	Kept    []string `json:"kept,omitempty"`    // what is left of its worktree, and why
}

// Recent is an agent's row in `who`, and its latest output.
type Recent struct {
	Peer   Peer     `json:"peer"`
	Output []Output `json:"output"`
}
