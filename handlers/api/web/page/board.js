// What every view shares: who is there and what is stuck, read again whenever the log grows.
import { events, request } from './connection.js';
import { reportError } from './controls.js';

// What an agent is doing is not in the log, so it is read this often while one works.
const DOING_REFRESH = 2000;
const LONGEST_REST = 3000;
const INBOX_PAGE = 20;

export const board = { ready: false, peers: [], problems: [], approvals: [], inbox: { messages: [] } };
const updates = new EventTarget();

// oneAtATime gives a function that runs work, or if that is running has it run once more afterwards.
export function oneAtATime(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work().catch(reportError);
    }
    running = false;
  };
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// sparingly is oneAtATime for a reading that may be costly. It rests for longer than it took, so that a page never keeps the daemon busy.
function sparingly(read) {
  return oneAtATime(async () => {
    const began = performance.now();
    await read();
    await sleep(Math.min(LONGEST_REST, 2 * (performance.now() - began)));
  });
}

// follow runs load now and after each change that can be seen, until the signal ends. It gives the function that runs it again.
export function follow(signal, load) {
  const reload = sparingly(load);
  const reloadIfSeen = () => document.hidden || reload();
  events.addEventListener('changed', reloadIfSeen, { signal });
  document.addEventListener('visibilitychange', reloadIfSeen, { signal });
  reload();
  return reload;
}

// onBoard calls draw for this board and each later one, until the signal ends.
export function onBoard(signal, draw) {
  updates.addEventListener('board', draw, { signal });
  if (board.ready) draw();
}

let timer;
const refresh = sparingly(async () => {
  clearTimeout(timer);
  const [peers, problems, approvals, inbox] = await Promise.all([
    request('query.who'),
    request('query.status'),
    request('query.approvals'),
    request('ctl.mailbox.read', { limit: INBOX_PAGE }),
  ]);
  inbox.messages ??= [];
  Object.assign(board, { ready: true, peers: peers ?? [], problems: problems ?? [], approvals: approvals ?? [], inbox });
  updates.dispatchEvent(new Event('board'));
  if (!document.hidden && board.peers.some((peer) => peer.state === 'busy' && isHosted(peer))) timer = setTimeout(refresh, DOING_REFRESH);
});
events.addEventListener('changed', refresh);
document.addEventListener('visibilitychange', () => document.hidden || refresh());

export const isHosted = (peer) => peer.door === 'runtime' && !peer.machine;
export const owner = () => board.peers.find((peer) => peer.owner && !peer.machine);

// A peer is named in the page's addresses by its mailbox, or by its full address if it is on another machine.
export const peerID = (peer) => (peer.machine ? peer.address : peer.mailbox);
export const agentLink = (id) => `#/agent/${encodeURIComponent(id)}`;
export const threadLink = (id) => `#/thread/${encodeURIComponent(id)}`;
export const isMessageID = (id) => /^m-[0-9a-f]{24}$/.test(id);

// waiting sorts the board by what the owner can do about each row. A request or an ask appears once, though `status` lists it too.
export function waiting() {
  const requests = new Set(board.approvals.map(({ id }) => id));
  const problems = board.problems.filter(({ id }) => !requests.has(id));
  const listed = new Set(problems.map(({ id }) => id));
  const isStuck = (problem) => problem.needs_owner || problem.kind === 'paused' || problem.kind === 'approval';
  return {
    approvals: board.approvals,
    stuck: problems.filter(isStuck),
    mail: board.inbox.messages.filter(({ id }) => !listed.has(id)),
    underWay: problems.filter((problem) => !isStuck(problem)),
  };
}
