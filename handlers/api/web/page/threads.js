// The list of recent threads.
import { follow, threadLink } from './board.js';
import { badge, button, emptyState, view } from './controls.js';
import { el, showRows } from './dom.js';
import { timestamp } from './format.js';
import { latest } from './history.js';

const PAGE = 100; // messages

// threadsOf groups messages, which come newest first, by what they reply to. The thread with the newest comes first.
function threadsOf(entries) {
  const threadOf = new Map();
  for (const { id, reply_to: parent } of entries.toReversed()) threadOf.set(id, parent ? threadOf.get(parent) ?? parent : id);
  return [...Map.groupBy(entries, ({ id }) => threadOf.get(id))].map(([id, messages]) => ({ id, first: messages.at(-1), last: messages[0], count: messages.length }));
}

function threadRow({ first, last, count }) {
  return el('a.row.thread', { href: threadLink(last.id) },
    el('.heading', el('b.text', `${first.agent} → ${first.to}`), last.kind !== 'mail' && badge(last.kind), count > 1 && el('span.count', `${count}`), timestamp(last.at)),
    el('.text', first.subject || first.text),
    count > 1 && el('.text.muted', `${last.agent}: ${last.text}`));
}

// threadList follows everybody's mail, or with a name that agent's.
export function threadList(signal, name) {
  let count = PAGE;
  const list = el('.list');
  const empty = emptyState('threads', 'No mail yet', 'What agents send to you and to each other appears here, with its receipts.');
  const more = button('Show earlier', () => {
    count += PAGE;
    reload();
  }, 'older');
  empty.hidden = more.hidden = true;
  const reload = follow(signal, async () => {
    const { entries, earlier } = await latest({ name, kinds: ['mail', 'task', 'answer', 'notice'], excerpt: 200 }, count, signal);
    empty.hidden = entries.length > 0;
    more.hidden = !earlier;
    showRows(list, threadsOf(entries), { key: ({ id }) => id, make: threadRow });
  });
  return [empty, list, more];
}

export const threadsView = (signal) => view(el('h1', 'Threads'), threadList(signal));
