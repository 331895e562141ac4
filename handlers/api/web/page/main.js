// The frame of the page: its sections, the view that the address names, and the state of the connection.
import { agentView } from './agent.js';
import { board, onBoard, waiting } from './board.js';
import { dial, events } from './connection.js';
import { emptyState } from './controls.js';
import { takeFromLink } from './credential.js';
import { el, fill, icon } from './dom.js';
import { listenForKeys } from './keys.js';
import { needsView } from './needs.js';
import { searchView } from './search.js';
import { showSideTree, teamView } from './team.js';
import { threadView } from './thread.js';
import { threadsView } from './threads.js';
import { timelineView } from './timeline.js';
import { usageView } from './usage.js';

// A view is a function of a signal, which ends when it is left, and the rest of the address.
const VIEWS = [
  { path: '', label: 'Needs you', icon: 'needs', make: needsView },
  { path: 'team', label: 'Team', make: teamView },
  { path: 'threads', label: 'Threads', make: threadsView },
  { path: 'search', label: 'Search', make: searchView },
  { path: 'timeline', label: 'Timeline', make: timelineView },
  { path: 'usage', label: 'Usage', make: usageView },
  { path: 'agent', make: agentView },
  { path: 'thread', make: threadView },
];

const main = document.querySelector('main');
const [sections, agents, banner] = ['sections', 'agents', 'connection'].map((id) => document.getElementById(id));
const needsCount = el('span.count', { hidden: true });
let leave = null;
let locked = false;

function partsOfAddress() {
  try {
    return location.hash.split('/').slice(1).map(decodeURIComponent);
  } catch {
    return [];
  }
}

function markCurrent() {
  const path = `#/${partsOfAddress()[0] ?? ''}`.replace(/thread$/, 'threads');
  for (const link of sections.children) link.ariaCurrent = link.getAttribute('href') === path ? 'page' : null;
  for (const link of agents.children) link.ariaCurrent = link.hash === location.hash && path === '#/agent' ? 'page' : null;
}

function show(make) {
  leave?.abort();
  leave = new AbortController();
  fill(main, make(leave.signal));
  main.querySelector('.scroller')?.focus();
}

function showAddress() {
  if (locked) return;
  const [path, ...rest] = partsOfAddress();
  const { make } = VIEWS.find((view) => view.path === path) ?? VIEWS[0];
  show((signal) => make(signal, ...rest));
  markCurrent();
}

function showStatus(status) {
  const wasLocked = locked;
  if (status !== 'away') locked = status !== 'live';
  document.body.dataset.status = locked ? 'locked' : status;
  banner.hidden = status !== 'away' || locked;
  if (locked && !wasLocked) {
    document.title = 'supercode';
    const title = status === 'refused' ? 'This link no longer works' : 'This page needs its link';
    show(() => emptyState('needs', title, 'Run ', el('code', 'supercode web'), ' in a terminal, and open the link that it prints.'));
  }
  if (wasLocked && !locked) showAddress();
}

fill(sections, VIEWS.filter(({ label }) => label).map((view) => el('a', { href: `#/${view.path}` }, icon(view.icon ?? view.path), el('span.text', view.label), !view.path && needsCount)));
fill(banner, 'Reconnecting. The daemon is restarting, stopped or out of reach, or the page was turned off.');

onBoard(undefined, () => {
  const { approvals, stuck, mail } = waiting();
  const count = approvals.length + stuck.filter((problem) => problem.needs_owner).length + mail.length + (board.inbox.remaining ?? 0);
  needsCount.textContent = count;
  needsCount.hidden = !count;
  document.title = count ? `(${count}) supercode` : 'supercode';
  showSideTree(agents);
  markCurrent();
});
events.addEventListener('status', ({ detail }) => showStatus(detail));
addEventListener('hashchange', () => {
  if (takeFromLink()) dial();
  showAddress();
});

takeFromLink();
dial();
showAddress();
listenForKeys();
