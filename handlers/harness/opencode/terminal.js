import { createEffect, createRoot, untrack } from "solid-js";
import * as os from "node:os";

const home = path.join(process.env.XDG_DATA_HOME || path.join(os.homedir(), ".local", "share"), "opencode");
const journals = path.join(home, "supercode", "journals");
const journalDays = 30;
const resultChars = 64 * 1024; // more than OpenCode gives its model
const startedAuto = process.argv.some((arg) => /^--(auto|yolo|dangerously-skip-permissions)(=true)?$/.test(arg));
const isOffered = (agent) => !agent.hidden;

// A Conversation is the session that the terminal shows. OpenCode has no transcript
// file, so what bears on mail is written to a journal, in the form of journal.go.
class Conversation {
  running = false;
  subagents = new Set();
  requests = new Set();
  unread = new Map(); // the inputs that no step has read, by their keys
  steers = new Set(); // the attempts that were stored for a running turn, and so start none
  results = []; // those of the step under way
  end = {};

  // Before its first prompt a terminal has no session. It then goes by an id of ours.
  constructor(door, sessionID) {
    this.door = door;
    this.stored = sessionID !== undefined;
    this.id = sessionID ?? `new-${crypto.randomUUID()}`;
    this.journal = path.join(journals, `${this.id}.jsonl`);
  }

  write(kind, fields) {
    try {
      if (!this.door.yields(this.id)) fs.appendFileSync(this.journal, JSON.stringify({ kind, at: Date.now(), ...fields }) + "\n", { mode: 0o600 });
    } catch {
      // A full disk must not break the terminal.
    }
  }

  received(key, input) {
    if (input.work) this.write("work_ended", { work: input.work });
    this.unread.set(key, input);
  }

  start() {
    if (!this.running) this.write("begin");
    this.running = true;
  }

  // An input from before the terminal came to the session is unknown, and counts as its user's.
  take(key) {
    const input = this.unread.get(key);
    this.write("input", input);
    this.steers.delete(input?.input);
    this.unread.delete(key);
  }

  said(text) {
    this.end.text = text;
    this.write("text", { text });
  }

  // Tools run while the model still speaks. Its output after a result would pass for proof that it has read that.
  endStep(answered) {
    if (answered) {
      this.write("heard");
      delete this.end.error;
    }
    for (const tool of this.results.splice(0)) this.write("result", { tool: { ...tool, output: tool.output.slice(0, resultChars) } });
  }

  stop() {
    this.endStep(false);
    this.write("end", this.end);
    this.end = {};
    this.running = false;
  }
}

// connect keeps the door in step with a terminal. version has what differs between OpenCode 1 and 2.
async function connect(version) {
  fs.mkdirSync(journals, { recursive: true, mode: 0o700 });
  for (const name of fs.readdirSync(journals)) {
    const written = fs.statSync(path.join(journals, name), { throwIfNoEntry: false })?.mtimeMs;
    if (Date.now() - written > journalDays * 86_400_000) fs.rmSync(path.join(journals, name), { force: true });
  }

  let shown;
  let freeShells = [];
  const publish = () =>
    door.publish({
      id: shown.id,
      cwd: version.directory(),
      transcript: shown.journal,
      state: shown.requests.size > 0 ? "waiting" : shown.running ? "busy" : "idle",
      promptless: version.autoApproves() || freeShells[0],
      switchable: freeShells.includes(true), // its user can go to another agent, and its model can call one
      subagents: [...shown.subagents],
    });
  const show = (sessionID) => {
    if (shown && (shown.stored ? shown.id : undefined) === sessionID) return;
    if (shown) takeBack(shown);
    shown = new Conversation(door, sessionID);
    shown.running = shown.stored && version.isRunning(sessionID);
    publish();
  };

  // takeBack removes our mail that no step has read, which would otherwise enter the conversation unannounced.
  async function takeBack(c, onlySteers) {
    for (const [key, { input }] of c.unread) {
      const steer = c.steers.delete(input);
      if (input && (steer || !onlySteers)) await version.remove(c, key).catch(() => {});
    }
  }

  const door = openDoor(home, async (mail) => {
    const c = shown;
    if (mail.session !== c.id) return "gone";
    if (mail.steerOnly && !c.running) return "idle";
    if (!c.stored) {
      const sessionID = await version.create();
      if (shown === c) await keepingDraft(version.renderer, () => version.navigate(sessionID));
      return "gone"; // supercode sends it again, to the session that the terminal now shows
    }
    const outcome = c.running ? "steered" : "started";
    if (c.running) c.steers.add(mail.id);
    await version.send(c, mail);
    return outcome;
  });
  await door.listening;

  // The default agent is first, and the last rule that matches decides.
  const freeShell = (rules) => rules.findLast((rule) => rule.resource === "*" && ["*", "bash", "shell"].includes(rule.action))?.effect === "allow";
  freeShells = await version.rules().then((agents) => agents.map(freeShell), () => [true]);
  const stopWatching = version.watchApproval(() => shown && publish());

  const stopEffect = createRoot((dispose) => {
    createEffect(() => {
      const sessionID = version.shown();
      // A page that is no session leaves the terminal with the one that it had.
      if (sessionID !== null || !shown) untrack(() => show(sessionID ?? undefined));
    });
    return dispose;
  });
  const stopEvents = version.listen((type, data) => {
    const c = shown;
    const sessionID = data.sessionID ?? data.form?.sessionID;
    const parentID = data.parentID ?? data.info?.parentID;
    const related = (id) => id === c.id || c.subagents.has(id);
    if (type === "session.created" && related(parentID)) c.subagents.add(sessionID);
    if (!related(sessionID)) return;
    if (/^(permission|question)\.asked$|^form\.created$/.test(type)) c.requests.add(data.id ?? data.form.id);
    else if (/^(permission|question|form)\./.test(type)) c.requests.delete(data.requestID ?? data.id);
    else if (sessionID === c.id) {
      const wasRunning = c.running;
      version.observe(c, type, data);
      if (wasRunning && !c.running) c.requests.clear();
      // Events come later than the answer to a call, so a steer can show up after the end of the turn that it was for.
      if (!c.running) takeBack(c, !wasRunning);
    }
    publish();
  });
  return async () => {
    stopEffect();
    stopWatching();
    stopEvents();
    door.close();
    await takeBack(shown);
  };
}

// keepingDraft goes to another page, and takes along what the user has typed if that page does not.
async function keepingDraft(renderer, navigate) {
  const before = renderer.currentFocusedEditor;
  const draft = before?.plainText;
  navigate();
  for (let tries = 0; draft && tries < 100; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 10));
    const editor = renderer.currentFocusedEditor;
    if (!editor || editor === before) continue;
    if (!editor.plainText) editor.insertText(draft);
    return;
  }
}

// version1 stores an input in the conversation at once, and each step reads all that is there.
function version1(api) {
  const { client, state } = api;
  const call = async (request) => {
    const { data, error } = await request;
    if (error) throw error;
    return data;
  };
  const sent = new Map(); // the id of each attempt, by the id of its part
  let step = {};
  let lastUser = "";
  let lastRead = "";
  const isSubagent = (id) => state.session.get(id)?.parentID;
  return {
    renderer: api.renderer,
    directory: () => state.path.directory || process.cwd(),
    shown() {
      const route = api.route.current;
      if (route.name !== "session") return route.name === "home" ? undefined : null;
      let id = route.params.sessionID;
      while (isSubagent(id)) id = isSubagent(id);
      return id.startsWith("ses") ? id : null;
    },
    isRunning: (id) => (state.session.status(id)?.type ?? "idle") !== "idle",
    rules: async () =>
      (await call(client.app.agents())).filter(isOffered).map((agent) => agent.permission.map((r) => ({ action: r.permission, resource: r.pattern, effect: r.action }))),
    // Only the title of the command that toggles it shows the mode.
    autoApproves() {
      const toggle = api.keymap?.getCommands({ visibility: "registered" }).find((command) => command.name === "permission.mode");
      return toggle ? toggle.title.startsWith("Disable") : startedAuto;
    },
    watchApproval: (changed) => api.keymap?.on("state", changed) ?? (() => {}),
    create: async () => (await call(client.session.create({}))).id,
    navigate: (sessionID) => api.route.navigate("session", { sessionID }),
    async send(c, mail) {
      const id = `prt_000000000000${crypto.randomUUID().slice(-12)}00`;
      sent.set(id, mail.id);
      // Without these, it would leave the agent that the user chose, such as plan.
      const last = state.session.messages(c.id).findLast((message) => message.role === "user");
      const prompt = { sessionID: c.id, agent: last?.agent, model: last?.model, variant: last?.model?.variant, parts: [{ id, type: "text", text: mail.text }] };
      await call(c.running ? client.session.prompt({ ...prompt, noReply: true }) : client.session.promptAsync(prompt));
    },
    async remove(c, messageID) {
      const { input } = c.unread.get(messageID);
      await call(client.session.deleteMessage({ sessionID: c.id, messageID }));
      c.unread.delete(messageID);
      c.write("dropped", { input });
    },
    listen(each) {
      const types = ["session.created", "session.status", "session.error", "message.updated", "message.part.updated", "message.part.delta"];
      types.push("permission.asked", "permission.replied", "question.asked", "question.replied", "question.rejected");
      const stops = types.map((type) => api.event.on(type, (event) => each(type, event.properties)));
      return () => stops.forEach((stop) => stop());
    },
    observe(c, type, { status, error, info, part, messageID }) {
      if (step.conversation !== c) [step, lastUser, lastRead] = [{ conversation: c, id: "" }, "", ""];
      if (type === "session.status") {
        if (status.type === "retry") c.write("retry", { error: { message: status.message }, retryAt: status.next });
        if (status.type !== "idle") c.start();
        else if (c.running && !step.open) c.stop(); // after an error it says so twice, the first time too soon
      } else if (type === "session.error" && c.running) {
        if (error?.name === "MessageAbortedError") c.end.interrupted = true;
        else c.end.error = error;
      } else if (info?.role === "user" && info.id > lastUser) {
        lastUser = info.id;
      } else if (info?.role === "assistant" && info.id > step.id) {
        step = { conversation: c, id: info.id, open: true, summary: info.summary, seen: new Set() };
        const keys = new Set([...c.unread.keys()].filter((key) => key <= info.parentID));
        if (info.parentID > lastRead && !info.summary) keys.add(info.parentID);
        for (const key of keys) c.take(key);
        lastRead = info.parentID;
      } else if (info?.id === step.id && info.time.completed && step.open) {
        step.open = false;
        c.endStep(false);
        if (!info.finish && !c.end.error) c.end.interrupted = true;
      } else if (messageID === step.id && !step.summary && !step.heard) {
        step.heard = true;
        c.write("heard");
      } else if (part?.messageID === step.id && step.open) {
        if (!step.summary) version1Part(c, part, step.seen);
      } else if (part?.type === "text" && part.messageID === lastUser && lastUser > lastRead && !c.unread.has(lastUser)) {
        const subagent = part.synthetic && part.text.match(/^<task id="([^"]+)"/)?.[1];
        const work = subagent ? { id: subagent, kind: "subagent" } : undefined;
        c.received(lastUser, { input: sent.get(part.id), text: part.text, work, continues: !work && part.metadata?.compaction_continue });
        sent.delete(part.id);
      }
    },
  };
}

function version1Part(c, part, seen) {
  const first = (key) => !seen.has(key) && seen.add(key);
  if (part.type === "text" && part.time?.end && part.text) c.said(part.text);
  if (part.type === "step-finish") c.endStep(true);
  if (part.type !== "tool" || part.state.status === "pending") return;
  const { status, input, output, error, metadata } = part.state;
  const tool = { id: part.callID, name: part.tool };
  if (first(part.id)) c.write("call", { tool: { ...tool, input } });
  if (status === "running" || !first(`${part.id} result`)) return;
  c.results.push({ ...tool, output: output ?? error, failed: status === "error" });
  if (status === "completed" && metadata?.background) c.write("work_began", { work: { id: metadata.sessionId, kind: "subagent" } });
}

// version2 keeps inputs in a session's inbox, from which a run takes them between its steps.
function version2(context) {
  const { client, data, ui } = context;
  const location = () => context.location ?? data.location.default();
  const workOf = ({ shellID, childID, sessionID } = {}) =>
    shellID ? { id: shellID, kind: "command" } : (childID ?? sessionID) && { id: childID ?? sessionID, kind: "subagent" };
  let calls = new Map();
  let heard = false;
  const settings = path.join(process.env.OPENCODE_CONFIG_DIR || path.join(process.env.XDG_CONFIG_HOME || path.join(os.homedir(), ".config"), "opencode"), "cli.json");
  let accepts = false;
  return {
    renderer: context.renderer,
    directory: () => location().directory,
    shown() {
      const route = ui.router.current();
      if (route.type !== "session") return route.type === "home" ? undefined : null;
      return route.sessionID.startsWith("ses") ? data.session.root(route.sessionID) : null;
    },
    isRunning: (id) => data.session.status(id) === "running",
    rules: async () => (await client.agent.list({ location: location() })).data.filter(isOffered).map((agent) => agent.permissions),
    autoApproves: () => startedAuto || accepts,
    watchApproval(changed) {
      const read = () => {
        const given = process.env.OPENCODE_CLI_CONFIG_CONTENT ?? "";
        const stored = fs.existsSync(settings) ? fs.readFileSync(settings, "utf8") : "";
        accepts = /^(?!\s*\/\/).*"permissions"\s*:\s*"autoaccept"/m.test(`${given}\n${stored}`);
        changed();
      };
      read();
      const watcher = fs.watch(path.dirname(settings), { persistent: false }, (_, name) => name?.startsWith("cli.json") && read());
      return () => watcher.close();
    },
    async create() {
      const chosen = ui.model.current();
      const model = chosen && { providerID: chosen.providerID, id: chosen.modelID, variant: chosen.variant };
      return (await client.session.create({ location: { directory: location().directory }, model })).id;
    },
    navigate: (sessionID) => ui.router.navigate({ type: "session", sessionID }),
    send: (c, mail) => client.session.prompt({ sessionID: c.id, text: mail.text, metadata: { supercode: mail.id }, resume: !c.running }),
    remove: (c, inboxID) => client.session.inbox.cancel({ sessionID: c.id, inboxID }),
    listen: (each) => data.listen(({ details }) => each(details.type, details.data ?? {})),
    observe(c, type, event) {
      const { payload } = event.item ?? {};
      const tool = calls.get(event.id) ?? { id: event.id, name: event.name };
      switch (type.replace("session.", "")) {
        case "execution.started":
          return c.start();
        case "inbox.enqueued":
          return payload.text && c.received(event.inboxID, { input: payload.metadata?.supercode, text: payload.text, work: workOf(payload.metadata) });
        case "inbox.delivered":
          return c.take(event.inboxID);
        case "inbox.cancelled": {
          const input = c.unread.get(event.inboxID)?.input;
          return c.unread.delete(event.inboxID) && input && c.write("dropped", { input });
        }
        case "step.started":
          return ([calls, heard] = [new Map(), false]);
        case "text.delta":
        case "reasoning.delta":
          if (!heard) c.write("heard");
          return (heard = true);
        case "text.ended":
          return event.text && c.said(event.text);
        case "tool.input.started":
          return calls.set(event.id, tool);
        case "tool.called":
          return c.write("call", { tool: { ...tool, input: event.input } });
        case "tool.success":
          if (event.metadata?.status === "running" && workOf(event.metadata)) c.write("work_began", { work: workOf(event.metadata) });
          return c.results.push({ ...tool, output: event.content.map((content) => content.text ?? "").join("\n") });
        case "tool.failed":
          return c.results.push({ ...tool, output: event.error.message, failed: true });
        case "step.ended":
        case "step.failed":
          return c.endStep(!event.error);
        case "retry.scheduled":
          return c.write("retry", { error: event.error, retryAt: event.at });
        case "execution.succeeded":
        case "execution.failed":
        case "execution.interrupted":
          Object.assign(c.end, { error: event.error, interrupted: type.endsWith("interrupted") });
          return c.stop();
      }
    },
  };
}

export default {
  id: "supercode",
  tui: async (api) => void api.lifecycle.onDispose(await connect(version1(api))),
  setup: (context) => connect(version2(context)),
};
