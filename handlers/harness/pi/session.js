// What supercode adds to every pi session, hosted or not. `settings` is defined above.
function joinSession(pi) {
  pi.on("session_start", (_event, ctx) => {
    // pi gives these only to its shell tool. Its other children would keep those of a pi further up.
    process.env.PI_SESSION_ID = ctx.sessionManager.getSessionId();
    process.env.PI_SESSION_FILE = ctx.sessionManager.getSessionFile() ?? "";
    if (!settings.mcp) return;
    const [command, ...args] = settings.mcp;
    const { PI_CODING_AGENT, PI_SESSION_ID, PI_SESSION_FILE } = process.env;
    const variables = Object.entries({ ...settings.mcpEnv, PI_CODING_AGENT, PI_SESSION_ID, PI_SESSION_FILE });
    const env = Object.fromEntries(variables.map(([name, value]) => [name, value.split("$").join("$$")])); // pi expands $
    pi.registerMcpServer?.("supercode", { command, args, env, exposure: "direct" });
  });

  // The transcript does not show whether pi will try again after an error, or that it was stopped between two steps.
  let last;
  pi.on("message_end", ({ message }) => {
    if (message.role !== "system" && message.role !== "custom") last = message;
  });
  pi.on("agent_settled", ({ aborted }) => {
    if (!last || ["stop", "length", "aborted"].includes(last.stopReason)) return;
    pi.appendEntry("supercode-end", { stopReason: aborted ? "aborted" : last.stopReason, errorMessage: last.errorMessage });
  });
}
