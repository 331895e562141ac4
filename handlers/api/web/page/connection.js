// The socket to the daemon, which is dialled again whenever it is lost. socket.go is the other end.
import { answerGreeting, candidates, randomHex } from './credential.js';

const LONGEST_PAUSE = 3000;
const LONGEST_SILENCE = 40_000; // the daemon speaks at least every 15 seconds
const HANDSHAKE_LIMIT = 10_000;

// events has "changed", when the log has grown or may have, and "status", whose detail is "live", "away", "refused" or "no link".
export const events = new EventTarget();

const calls = new Map();
let lastID = 0;
let socket = null;
let live = false;
let failures = 0;
let timer;
let version;

const announce = (status) => events.dispatchEvent(new CustomEvent('status', { detail: status }));

function after(ms, action) {
  clearTimeout(timer);
  timer = setTimeout(action, ms);
}

// dial connects at once, unless the page is connected.
export function dial() {
  if (live) return;
  discardSocket();
  if (!candidates().length) return announce('no link');
  const nonce = randomHex(16);
  const dialled = new WebSocket(new URL('/socket', location.origin.replace(/^http/, 'ws')));
  socket = dialled;
  after(HANDSHAKE_LIMIT, () => drop('away'));
  dialled.onopen = () => dialled.send(JSON.stringify({ nonce }));
  dialled.onclose = () => drop('away');
  dialled.onmessage = async ({ data }) => {
    const proof = await answerGreeting(nonce, JSON.parse(data));
    if (socket !== dialled) return;
    if (!proof) return drop('refused');
    dialled.onmessage = ({ data }) => begin(JSON.parse(data));
    dialled.send(JSON.stringify({ proof }));
  };
}

function begin(welcome) {
  version ??= welcome.version;
  if (version !== welcome.version) return location.reload();
  live = true;
  failures = 0;
  after(LONGEST_SILENCE, () => drop('away'));
  socket.onmessage = ({ data }) => receive(JSON.parse(data));
  for (const { request } of calls.values()) socket.send(request);
  announce('live');
  events.dispatchEvent(new Event('changed'));
}

function receive({ id, body, error, changed }) {
  after(LONGEST_SILENCE, () => drop('away'));
  if (changed) events.dispatchEvent(new Event('changed'));
  const call = calls.get(id);
  if (error) call?.reject(new Error(error.message));
  else call?.resolve(body);
}

function discardSocket() {
  if (!socket) return;
  socket.onopen = socket.onclose = socket.onmessage = null;
  socket.close();
  socket = null;
}

function drop(status) {
  live = false;
  discardSocket();
  for (const call of calls.values()) {
    if (!call.repeat) call.reject(new Error('The connection was lost before the daemon answered, so this may or may not have been done.'));
  }
  announce(status);
  after(Math.min(LONGEST_PAUSE, 100 * 2 ** failures++), dial);
}

function start(route, body, repeat, signal) {
  const id = ++lastID;
  const request = JSON.stringify({ id, route, body });
  const cancel = () => {
    if (live) socket.send(JSON.stringify({ id, cancel: true }));
    calls.get(id).reject(signal.reason);
  };
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener('abort', cancel);
    calls.set(id, { request, repeat, resolve, reject });
    if (live) socket.send(request);
  }).finally(() => {
    calls.delete(id);
    signal?.removeEventListener('abort', cancel);
  });
}

// request is for what is safe to repeat: a read, or a write that carries its own id. It waits out a lost connection.
export const request = (route, body = {}, signal = null) => start(route, body, true, signal);

// command is for any other write. It is made now or not at all, since it may be the wrong thing later.
export function command(route, body) {
  return live ? start(route, body, false) : Promise.reject(new Error('The daemon is out of reach, so nothing was done.'));
}

addEventListener('online', dial);
document.addEventListener('visibilitychange', () => document.hidden || dial());
