package bus

// Route is a request subject, with the types that go there and come back.
//
// Other processes reach cmd.>, query.>, ctl.> and harness.>. Subjects under
// record.> state facts, and stay inside the daemon.
type Route[Request, Reply any] struct {
	Subject string
	// OwnerOnly refuses callers that are sessions.
	OwnerOnly bool
}

// None is the request or the reply of a route that needs none.
type None struct{}

// Failure is the reply of any route that fails.
type Failure struct {
	Error *Error `json:"error"`
}

// Caller is what a process found out about where it runs. The daemon derives
// an identity from it; a caller that is inside no session is the owner.
type Caller struct {
	// Ancestors are pids, nearest first, up to the nearest harness and its launcher.
	Ancestors []int `json:"ancestors,omitempty"`
	// Session is that harness's, if it said which.
	Session *Session `json:"session,omitempty"`
	// LeftBy is the session that left the caller behind, if no harness is above it any more.
	LeftBy *SessionKey `json:"left_by,omitempty"`
	// Homes gives the caller's home for each harness, where presence looks for sessions.
	Homes map[string]string `json:"homes,omitempty"`
}

// InSession reports whether the caller says that it is a session's process.
func (c Caller) InSession() bool { return c.Session != nil || c.LeftBy != nil }

// SessionKey names a session.
type SessionKey struct {
	Harness string `json:"harness"`
	ID      string `json:"id"`
}
