package harness

// The names of supercode's MCP tools.
const (
	ListTool      = "list_agents"
	SendTool      = "send_message"
	AskTool       = "ask_agent"
	ReadTool      = "read_messages"
	StatusTool    = "message_status"
	SpawnTool     = "spawn_agent"
	StopTool      = "stop_agent"
	ReadAgentTool = "read_agent"
)

// ToolNames gives them all.
func ToolNames() []string {
	return []string{ListTool, SendTool, AskTool, ReadTool, StatusTool, SpawnTool, StopTool, ReadAgentTool}
}
