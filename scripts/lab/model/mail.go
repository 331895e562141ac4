package model

// Mail is the input of supercode's send_message and ask_agent tools.
type Mail struct {
	To      string `json:"to,omitempty"`
	ReplyTo string `json:"reply_to,omitempty"`
	Message string `json:"message"`
}

// Spawn is the input of spawn_agent and, with only a Name, of stop_agent and read_agent.
type Spawn struct {
	Name       string `json:"name"`
	Task       string `json:"task,omitempty"`
	Harness    string `json:"harness,omitempty"`
	Worktree   bool   `json:"worktree,omitempty"`
	Unattended bool   `json:"unattended,omitempty"`
}
