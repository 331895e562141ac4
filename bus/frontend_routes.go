package bus

// OpenEndpoint starts an agent, unless it runs, and says how a frontend reaches it.
var OpenEndpoint = Route[Target, Endpoint]{Subject: "ctl.runtime.endpoint", OwnerOnly: true}

// FindEndpoint is OpenEndpoint for an observer. It starts only an agent that has had no session, since a receipt names one.
var FindEndpoint = Route[Target, Endpoint]{Subject: "ctl.runtime.observe", OwnerOnly: true}

// Endpoint is a runtime's receipt. Whoever has it acts as the owner on that runtime, and on no other.
type Endpoint struct {
	// Name is supercode-live:// and an opaque id. It opens nothing, so it may be shown.
	Name      string `json:"endpoint"`
	BaseURL   string `json:"base_url"`
	Token     string `json:"token"`
	SessionID string `json:"session_id"`
	// RuntimeSessionID is what the descriptor gives as its session_id.
	RuntimeSessionID string `json:"runtime_session_id"`
	Source           Source `json:"source"`
}

// Source is the session behind an Endpoint.
type Source struct {
	Harness   string `json:"harness"`
	SessionID string `json:"session_id"`
	Workspace string `json:"workspace"`
}
