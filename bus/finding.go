package bus

// CheckAgents says, for each hosted agent, whether it has what it needs to start.
var CheckAgents = Route[None, []Finding]{Subject: "query.agents.check"}

// Finding is the result of one of `doctor`'s checks.
type Finding struct {
	Check  string `json:"check"`
	OK     bool   `json:"ok"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"` // of a fault or a warning
}

// Sound gives the Finding of a check that passed.
func Sound(check, detail string) Finding { return Finding{Check: check, OK: true, Detail: detail} }

// Warning gives the Finding of a check that passed, but saw what may cause trouble.
func Warning(check, detail, remedy string) Finding {
	return Finding{Check: check, OK: true, Detail: detail, Remedy: remedy}
}

// Faulty gives the Finding of a check that failed.
func Faulty(check, detail, remedy string) Finding {
	return Finding{Check: check, Detail: detail, Remedy: remedy}
}

// TryHarness starts a harness and ends it again, with no agent and no call to a model.
var TryHarness = Route[Trial, Tried]{Subject: "ctl.harness.try", OwnerOnly: true}

// Trial names a harness, and the saved variables with which to start it.
type Trial struct {
	Harness     string `json:"harness"`
	Environment string `json:"environment,omitempty"`
}

// Tried says why a harness did not start, or is empty.
type Tried struct {
	Error     string `json:"error,omitempty"`
	LoggedOut bool   `json:"logged_out,omitempty"`
}
