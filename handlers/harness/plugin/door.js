import * as fs from "node:fs";
import * as net from "node:net";
import * as path from "node:path";

// A door is this terminal's entry in the registry, and the private socket on which supercode hands it mail.
// deliver({id, session, text, steerOnly}) answers "started", "steered", "idle", "busy" or "gone".
function openDoor(home, deliver) {
  const dir = path.join(home, "supercode", "terminals");
  fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
  const entry = path.join(dir, `${process.pid}.json`);
  let socket = path.join(dir, "..", `${process.pid}.sock`);
  const fits = Buffer.byteLength(socket) < 100;
  if (!fits) socket = path.join(fs.mkdtempSync("/tmp/supercode-"), "door.sock");
  fs.rmSync(socket, { force: true });

  let queue = Promise.resolve();
  const server = net.createServer((connection) => {
    let line = "";
    connection.on("error", () => {}).setEncoding("utf8");
    connection.on("data", (data) => {
      line += data;
      if (!data.endsWith("\n")) return;
      queue = queue
        .then(() => JSON.parse(line))
        // A terminal that was suspended meanwhile must not take mail that supercode has given up on.
        .then((mail) => (Date.now() > mail.expires ? "busy" : deliver(mail)))
        .then((outcome) => ({ outcome }), (error) => ({ error: String(error?.message ?? JSON.stringify(error)) }))
        .then((answer) => connection.end(JSON.stringify(answer) + "\n"));
    });
    connection.write("{}\n");
  });
  const listening = new Promise((resolve) => server.on("error", resolve).listen(socket, resolve));
  server.unref();

  let closed = false;
  const close = () => {
    closed = true;
    process.off("exit", close);
    server.close();
    fs.rmSync(entry, { force: true });
    fs.rmSync(fits ? socket : path.dirname(socket), { force: true, recursive: true });
  };
  process.on("exit", close);

  let published;
  return {
    listening,
    close,
    // publish says which session the terminal shows: {id, cwd, transcript, name, model, state, promptless, switchable, subagents}.
    publish(session) {
      const text = JSON.stringify({ ...session, pid: process.pid, socket, started: performance.timeOrigin });
      if (closed || text === published) return;
      const next = path.join(dir, "..", `${process.pid}.next`);
      try {
        fs.writeFileSync(next, text, { mode: 0o600 });
        fs.renameSync(next, entry);
        published = text;
      } catch {
        // A full disk must not break the terminal. The next change tries again.
      }
    },
    // yields reports whether a later terminal shows the same session. supercode follows that one.
    yields(id) {
      return fs.readdirSync(dir).some((name) => {
        try {
          const other = JSON.parse(fs.readFileSync(path.join(dir, name), "utf8"));
          return other.id === id && other.started > performance.timeOrigin && process.kill(other.pid, 0);
        } catch {
          return false; // it has ended
        }
      });
    },
  };
}
