// Loaded into each pi that supercode hosts.
export default function (pi) {
  pi.on("session_start", (_event, ctx) => {
    process.env[`SUPERCODE_PI_${process.pid}`] = ctx.sessionManager.getSessionId();
  });
  // pi cannot give a steer back, so the host keeps steers until this moment, when pi is sure to take them.
  pi.on("tool_result", async (_event, ctx) => {
    await ctx.ui.confirm("supercode:steer", "");
  });
}
