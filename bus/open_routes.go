package bus

// OpenRuntime readies an idle agent's session for its harness's own terminal
// UI, which the process that asks then becomes. When that process ends, the
// daemon hosts the agent again.
var OpenRuntime = Route[Opening, Opened]{Subject: "ctl.runtime.open", OwnerOnly: true}

// Opening names an agent, and the process that is to be its terminal UI.
type Opening struct {
	Name    string  `json:"name"`
	Process Process `json:"process"`
}

// Opened is the command to run, in the agent's directory and with its saved variables.
type Opened struct {
	Agent     Agent    `json:"agent"`
	SessionID string   `json:"session_id"`
	Argv      []string `json:"argv"`
}
