package bus

import "time"

// The events of sessions that the daemon does not host.
const (
	HomeNamed      EventType = "presence.home"   // Home
	LaunchRecorded EventType = "launch.recorded" // Launch
)

// The routes of presence and of launch records.
var (
	// RecordHome logs a harness home that a caller has named, unless the log has it.
	RecordHome = Route[HarnessHome, None]{Subject: "record.home"}
	// RecordOffset moves Session.Offset, unless the mailbox has another session by now.
	RecordOffset = Route[Place, None]{Subject: "record.offset"}
	// RecordLaunch logs a launch record, once, and binds its session to its agent.
	RecordLaunch = Route[LaunchReport, None]{Subject: "record.launch"}
	// AnnounceLaunch is RecordLaunch for the launcher that has just written the file.
	AnnounceLaunch = Route[LaunchReport, None]{Subject: "cmd.launch.record", OwnerOnly: true}
	// LaunchAgent gives the variables with which a session was launched, or null.
	LaunchAgent = Route[LaunchQuery, *LaunchVariables]{Subject: "harness.v1.sessions.launch_agent"}
)

// HarnessHome is a directory in which a harness keeps its sessions.
type HarnessHome struct {
	Harness string `json:"harness"`
	Dir     string `json:"dir"`
}

// Place is an offset in a session's transcript.
type Place struct {
	Mailbox   string `json:"mailbox"`
	SessionID string `json:"session_id"`
	Offset    int64  `json:"offset"`
}

// LaunchVariables are all that is ever recorded of a launch's environment.
type LaunchVariables struct {
	Agent       string `json:"SUPERCODE_AGENT_ID"`
	Org         string `json:"SUPERCODE_AGENT_ORG,omitempty"`
	Context     string `json:"SUPERCODE_AGENT_CONTEXT,omitempty"`
	Main        string `json:"SUPERCODE_AGENT_MAIN,omitempty"`
	Assignments string `json:"SUPERCODE_AGENT_ASSIGNMENTS,omitempty"`
}

// Launch says as which agent a session was launched.
type Launch struct {
	Harness     string          `json:"harness"`
	SessionID   string          `json:"session_id"`
	Home        string          `json:"home"`
	Environment LaunchVariables `json:"environment"`
	Written     time.Time       `json:"written"` // when its file was
	// Deferred is true while the agent has another live session, and this one has not been seen to run.
	Deferred bool `json:"deferred,omitempty"`
}

// LaunchReport is a launch record, with what is known of its session's process.
type LaunchReport struct {
	Launch Launch `json:"launch"`
	// Lineage is that process and those above it. It is empty unless the session is known to run.
	Lineage []Process `json:"lineage,omitempty"`
}

// LaunchQuery names a session.
type LaunchQuery struct {
	Locator Locator `json:"locator"`
}

// Locator is a session's id and, optionally, its transcript, which selects the harness home.
type Locator struct {
	Harness   string `json:"harness"`
	SessionID string `json:"session_id"`
	Path      string `json:"path,omitempty"`
	// Storage is another place for Path.
	Storage Storage `json:"storage,omitzero"`
}

// Storage says where a session is kept.
type Storage struct {
	Path string `json:"path"`
}
