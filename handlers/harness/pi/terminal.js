export default function (pi) {
  // A pi that supercode hosts has an extension of its own.
  if (process.argv.some((arg) => arg.endsWith("/supercode-pi.js"))) return;
  joinSession(pi);

  let ctx;
  let running = false;
  let compacting = false;
  let dialogs = 0;
  // Escape would put a steer that pi has queued into the user's editor. So steers are held until pi is about to take them.
  let held = [];

  // pi loads its extensions anew for each session, but the terminal keeps its one door.
  const shared = (globalThis[Symbol.for("supercode.door")] ??= {});
  const publish = () =>
    ctx &&
    shared.door.publish({
      id: ctx.sessionManager.getSessionId(),
      transcript: ctx.sessionManager.getSessionFile(),
      cwd: ctx.cwd,
      name: pi.getSessionName(),
      model: ctx.model && `${ctx.model.provider}/${ctx.model.id}`,
      state: dialogs > 0 && running ? "waiting" : running || compacting ? "busy" : "idle",
      promptless: true,
    });
  const on = (event, change) =>
    pi.on(event, () => {
      change?.();
      publish();
    });

  function deliver(mail) {
    if (mail.session !== ctx.sessionManager.getSessionId()) return "gone";
    if (running) {
      held.push(mail);
      return "steered";
    }
    if (mail.steerOnly) return "idle";
    if (compacting || !ctx.isIdle()) return "busy";
    pi.sendUserMessage(mail.text, { deliverAs: "steer" });
    return "started";
  }

  pi.on("session_start", async (_event, context) => {
    // Without a transcript, nothing could show what became of the mail.
    if (context.mode !== "tui" || !context.sessionManager.getSessionFile()) return shared.door?.close();
    const { getAgentDir } = await import("@earendil-works/pi-coding-agent");
    shared.door ??= openDoor(getAgentDir(), (mail) => shared.deliver?.(mail) ?? "busy");
    await shared.door.listening;
    [ctx, shared.deliver] = [context, deliver];
    publish();
  });
  pi.on("session_shutdown", ({ reason }) => {
    [ctx, shared.deliver] = [];
    if (reason === "quit") shared.door?.close();
  });

  on("agent_start", () => {
    if (!running) pi.appendEntry("supercode-begin");
    running = true;
  });
  pi.on("turn_end", async ({ toolResults }, context) => {
    if (held.length === 0 || toolResults.length === 0 || context.signal?.aborted) return;
    pi.sendUserMessage(held.map((mail) => mail.text).join("\n\n"), { deliverAs: "steer" });
    held = [];
    await new Promise(setImmediate); // it is queued only after the extensions have seen it
  });
  on("agent_settled", () => {
    running = false;
    for (const { id } of held.splice(0)) pi.appendEntry("supercode-dropped", { id });
  });
  on("session_before_compact", () => (compacting = true));
  on("session_compact", () => (compacting = false));
  on("session_compact_failed", () => (compacting = false));
  on("ui_prompt_start", () => dialogs++);
  on("ui_prompt_end", () => dialogs--);
  on("session_info_changed");
  on("model_select");
}
