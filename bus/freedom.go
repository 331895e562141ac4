package bus

// Freedom is how much a session may do without a person's yes. A higher level has more.
type Freedom int

// The levels of freedom.
const (
	Asks      Freedom = iota // it has permission prompts
	Sandboxed                // it has none, but a sandbox bounds it
	Free                     // it has neither
)

// String completes a sentence whose subject is a session.
func (f Freedom) String() string {
	switch f {
	case Sandboxed:
		return "runs without permission prompts, in a sandbox"
	case Free:
		return "runs without permission prompts or a sandbox"
	}
	return "asks for permission"
}

func freedomOf(promptless, sandboxed bool) Freedom {
	switch {
	case !promptless:
		return Asks
	case sandboxed:
		return Sandboxed
	}
	return Free
}

// Freedom is what its settings give it. The harness's own settings may give more, which its Session then reports.
func (a Agent) Freedom() Freedom { return freedomOf(a.Promptless, a.Sandboxed) }

// Freedom is what the session is known to have.
func (s Session) Freedom() Freedom { return freedomOf(s.Promptless, s.Sandboxed) }
