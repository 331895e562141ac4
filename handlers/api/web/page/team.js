// The team as a tree: in full as a view, and in brief at the side.
import { agentLink, board, onBoard, peerID } from './board.js';
import { badge, emptyState, view } from './controls.js';
import { el, showRows } from './dom.js';
import { clock, compact, plural, tokenCount } from './format.js';

// tree puts each worker after its parent, with its depth.
export function tree() {
  const peers = board.peers.filter((peer) => !peer.owner || peer.machine);
  const here = new Set(peers.map(peerID));
  const under = Map.groupBy(peers, (peer) => (!peer.machine && here.has(peer.parent_mailbox) ? peer.parent_mailbox : ''));
  const walk = (parent, depth) => (under.get(parent) ?? []).flatMap((peer) => [{ ...peer, depth }, ...walk(peerID(peer), depth + 1)]);
  return walk('', 0);
}

export const stateOf = (peer) => (peer.stale ? 'out of reach' : peer.harness ? peer.state : 'mailbox');

export function activityOf(peer) {
  if (peer.state === 'paused') return peer.until ? `Until ${clock(peer.until)}: ${peer.reason}` : peer.reason;
  return peer.doing || peer.description || peer.reason;
}

export function contextMeter({ context }) {
  if (!context) return el('span.context');
  const percent = `${Math.round(100 * context)}%`;
  return el('span.context', { title: `${percent} of its context is in use` }, el('meter', { value: context, high: 0.8, optimum: 0, 'aria-label': 'Context in use' }), percent);
}

const rowAttributes = (peer) => ({ href: agentLink(peerID(peer)), 'data-depth': Math.min(peer.depth, 4) });

function fullRow(peer) {
  const tokens = tokenCount(peer.tokens);
  const facts = [peer.harness, peer.machine, tokens && `${compact(tokens)} tokens`, peer.unread && `${peer.unread} unread`, peer.held && `${peer.held} held`];
  return el('a.row.member', rowAttributes(peer),
    el('span.who', el('b', peer.name), badge(stateOf(peer)), peer.branch && el('span.branch', peer.branch)),
    contextMeter(peer),
    el('span.doing', activityOf(peer)),
    el('span.facts', facts.filter(Boolean).join(' · ')));
}

export function teamView(signal) {
  const summary = el('span.subtitle');
  const list = el('.list');
  const empty = emptyState('team', 'No agents yet', 'Sessions in your terminals appear here, as does each agent that you make: ', el('code', 'supercode agent create reviewer --harness codex'));
  empty.hidden = true;
  onBoard(signal, () => {
    const peers = tree();
    const active = ['busy', 'waiting', 'paused'].map((state) => [peers.filter((peer) => peer.state === state).length, state]).filter(([count]) => count);
    summary.textContent = [plural(peers.length, 'agent'), ...active.map((part) => part.join(' '))].join(' · ');
    empty.hidden = peers.length > 0;
    showRows(list, peers, { key: peerID, make: fullRow });
  });
  return view([el('h1', 'Team'), summary], [empty, list]);
}

// SIDE_ROWS is about a screenful. Of a larger team, the side shows those that are active, with their parents, and then the latest.
const SIDE_ROWS = 24;

function mostActive(peers) {
  const isActive = (peer) => ['busy', 'waiting', 'paused'].includes(peer.state);
  const ranked = peers.toSorted((a, b) => isActive(b) - isActive(a) || Date.parse(b.since) - Date.parse(a.since));
  const byID = new Map(peers.map((peer) => [peerID(peer), peer]));
  const kept = new Set();
  for (let peer of ranked.slice(0, SIDE_ROWS)) {
    for (; peer && !kept.has(peer); peer = byID.get(peer.parent_mailbox)) kept.add(peer);
  }
  return peers.filter((peer) => kept.has(peer));
}

export function showSideTree(parent) {
  const all = tree();
  const rows = mostActive(all).map((peer) => ({ ...rowAttributes(peer), name: peer.name, state: stateOf(peer) }));
  if (rows.length < all.length) rows.push({ href: '#/team', name: `and ${all.length - rows.length} more`, state: '' });
  const make = ({ name, state, ...attributes }) => el('a', attributes, el('span.dot', { 'data-kind': state }), el('span.text', name), el('small', state));
  showRows(parent, rows, { key: ({ href }) => href, make });
}
