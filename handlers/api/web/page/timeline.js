// Who worked, waited or was paused when.
import { agentLink, board, follow, onBoard } from './board.js';
import { emptyState, switcher, view } from './controls.js';
import { el, fill, showRows } from './dom.js';
import { clock, DAY, dayOfYear, duration, HOUR, MINUTE, timeOfDay } from './format.js';
import { since } from './history.js';
import { tree } from './team.js';

const RANGES = { '1h': HOUR, '6h': 6 * HOUR, '24h': DAY, '7d': 7 * DAY };
const TICK_STEPS = [MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, DAY, 2 * DAY];
const REDRAW_EVERY = 5000;
const FINEST = 1000; // spans of a state that are closer than this part of the range are drawn as one

// Each state begins at one kind of entry. It ends at its own kind, or at one that ends more. Later states are drawn over earlier ones.
const STATES = [
  { name: 'busy', label: 'working', begins: 'turn_started', ends: 'turn_ended', cutBy: ['stopped', 'deleted'] },
  { name: 'waiting', label: 'waiting for you', begins: 'approval', ends: 'approval_closed', cutBy: ['turn_ended', 'stopped', 'deleted'], several: true },
  { name: 'paused', label: 'paused', begins: 'paused', ends: 'resumed', cutBy: ['reset', 'handed_over', 'deleted'] },
];
const KINDS = [...new Set(STATES.flatMap(({ begins, ends, cutBy }) => [begins, ends, ...cutBy]))];

// spansOf gives the times during which an agent was in a state. It may have been in it since before its first entry.
function spansOf(state, entries, peer, from, to) {
  const spans = [];
  const open = new Set();
  let began = null;
  for (const { kind, id, at } of entries) {
    const key = state.several ? id : '';
    if (kind === state.begins) {
      open.add(key);
      began ??= Date.parse(at);
      continue;
    }
    if (kind === state.ends) open.delete(key);
    else if (state.cutBy.includes(kind)) open.clear();
    if (!open.size && (began !== null || (kind === state.ends && !spans.length))) {
      spans.push([began ?? from, Date.parse(at)]);
      began = null;
    }
  }
  if (began !== null) spans.push([began, to]);
  else if (peer?.state === state.name && !spans.length) spans.push([entries.length || state.name !== 'paused' ? Date.parse(peer.since) : from, to]);
  return spans.map(([start, end]) => [Math.max(start, from), Math.min(end, to)]).filter(([start, end]) => start <= end);
}

const lengthOf = (spans) => spans.reduce((sum, [start, end]) => sum + end - start, 0);

function joinClose(spans, gap) {
  const joined = [];
  for (const [start, end] of spans) {
    if (joined.length && start - joined.at(-1)[1] < gap) joined.at(-1)[1] = end;
    else joined.push([start, end]);
  }
  return joined;
}

function lane({ mailbox, name, depth, spans, failures }, from, to) {
  const place = (at) => `${(100 * (at - from)) / (to - from)}%`;
  const bars = STATES.map((state, i) => joinClose(spans[i], (to - from) / FINEST).map(([start, end]) => el('span.span', {
    'data-kind': state.name,
    title: `${name}: ${state.label} from ${clock(start)}, for ${duration(end - start)}`,
    style: { left: place(start), width: place(from + end - start) },
  })));
  const marks = failures.map(({ at, text }) => el('span.span', { 'data-kind': 'failed', title: `${clock(at)}: ${text}`, style: { left: place(Date.parse(at)) } }));
  const [inTurn, waited, paused] = spans.map(lengthOf);
  const totals = [inTurn && `${duration(inTurn - waited)} working`, waited && `${duration(waited)} waiting`, paused && `${duration(paused)} paused`];
  return el('a.row.lane', { href: agentLink(mailbox) },
    el('span.label', { 'data-depth': Math.min(depth, 4) }, el('b.text', name), el('small', totals.filter(Boolean).join(' · '))),
    el('span.track', bars, marks));
}

function lanesOf(entries, from, to) {
  const byMailbox = Map.groupBy(entries, ({ mailbox }) => mailbox);
  const peers = new Map(tree().filter((peer) => !peer.machine).map((peer) => [peer.mailbox, peer]));
  return [...new Set([...peers.keys(), ...byMailbox.keys()])].map((mailbox) => {
    const [peer, own] = [peers.get(mailbox), byMailbox.get(mailbox) ?? []];
    const spans = STATES.map((state) => spansOf(state, own, peer, from, to));
    const failures = own.filter(({ kind, status, at }) => kind === 'turn_ended' && status === 'failed' && Date.parse(at) >= from);
    return { mailbox, name: peer?.name ?? own[0].agent, depth: peer?.depth ?? 0, spans, failures };
  }).filter(({ spans }) => spans.some((some) => some.length));
}

function ticks(from, to) {
  const step = TICK_STEPS.find((candidate) => 5 * candidate >= to - from);
  const marks = [];
  for (let at = new Date(from).setHours(0, 0, 0, 0); at < to - step / 5; at += step) {
    if (at > from + step / 5) marks.push(el('span', { style: { left: `${(100 * (at - from)) / (to - from)}%` } }, step < DAY ? timeOfDay(at) : dayOfYear(at)));
  }
  return marks;
}

export function timelineView(signal, chosen) {
  const range = Object.hasOwn(RANGES, chosen) ? chosen : '24h';
  const length = RANGES[range];
  const [axis, lanes] = [el('.axis'), el('div')];
  const legend = el('.legend', [...STATES, { name: 'failed', label: 'failed' }].map(({ name, label }) => el('span', el('span.dot', { 'data-kind': name }), label)));
  const chart = el('.panel.timeline', { hidden: true }, legend, lanes, axis);
  const empty = emptyState('timeline', 'Nobody worked in this time', 'Each turn appears here as a bar, with its waits and pauses.');
  empty.hidden = true;
  const query = { kinds: KINDS, excerpt: 120, since: new Date(Date.now() - length) };
  let entries = null;
  let cursor;

  const draw = () => {
    if (!entries || !board.ready) return;
    // This device's clock may be behind the daemon's.
    const to = Math.max(Date.now(), Date.parse(entries.at(-1)?.at) || 0);
    const rows = lanesOf(entries, to - length, to);
    chart.hidden = !rows.length;
    empty.hidden = rows.length > 0;
    // The chart leaves out the time before anybody worked.
    const from = Math.min(to - 2 * MINUTE, ...rows.flatMap(({ spans }) => spans.map((some) => some[0]?.[0] ?? to)));
    fill(axis, ticks(from, to));
    showRows(lanes, rows, { key: ({ mailbox }) => mailbox, version: () => to, make: (row) => lane(row, from, to) });
  };
  follow(signal, async () => {
    const news = await since(query, cursor, signal);
    entries = (entries ?? []).concat(news.entries);
    cursor = news.next;
    draw();
  });
  onBoard(signal, draw);
  const timer = setInterval(draw, REDRAW_EVERY);
  signal.addEventListener('abort', () => clearInterval(timer));
  return view([el('h1', 'Timeline'), switcher('Range', Object.keys(RANGES).map((name) => [name, `#/timeline/${name}`]), range)], [empty, chart]);
}
