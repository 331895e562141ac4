// The least that an ACP agent can be: it loads no session, takes no images and has no MCP.
// It also prints what is no part of the protocol. Each prompt is added to the file "heard".
const fs = require("node:fs");
const { execSync } = require("node:child_process");

const sessionId = "s-" + process.pid;
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const update = (update) => send({ method: "session/update", params: { sessionId, update } });

function prompt(id, text) {
  fs.appendFileSync("heard", JSON.stringify({ sessionId, text }) + "\n");
  console.log('a log line\n{"level":"info"}\n[1,2]\n\u0000');
  console.log(JSON.stringify({ id, msg: "a log record that has an id" }));
  if (text.includes("do:die")) {
    console.error("out of cheese");
    process.exit(7);
  }
  if (text.includes("do:refuse")) return send({ id, error: { code: -32603, message: "no credit left" } });
  const once = text.match(/once:(.*)/)?.[1];
  if (once && !fs.existsSync("ran")) execSync("touch ran; " + once);
  const command = text.match(/run:(.*)/)?.[1];
  if (command) {
    const toolCallId = "c-" + id;
    update({ sessionUpdate: "tool_call", toolCallId, title: "shell", status: "in_progress", rawInput: { command } });
    execSync(command, { stdio: "ignore" });
    update({ sessionUpdate: "tool_call_update", toolCallId, status: "completed" });
    update({ sessionUpdate: "tool_call_update", toolCallId, _meta: { late: true } });
  }
  update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text: "Done." } });
  send({ id, result: { stopReason: "end_turn" } });
}

console.log("minimal agent, starting");
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") send({ id, result: { protocolVersion: 1 } });
  if (method === "session/new") send({ id, result: { sessionId } });
  if (method === "session/prompt") prompt(id, params.prompt[0].text);
});
