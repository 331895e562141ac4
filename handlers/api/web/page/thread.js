// One thread: its messages, each with its receipts, and a box for a reply.
import { follow, owner } from './board.js';
import { mailComposer } from './composer.js';
import { command, request } from './connection.js';
import { backLink, badge, button, emptyState, view } from './controls.js';
import { el, fill, showRows } from './dom.js';
import { exactTime, oneLine, plural, timestamp } from './format.js';
import { Markdown } from './markdown.js';
import { cancel, release, retry } from './remedy.js';

const PAGE = 30;

// threadReader gives a function that gives the whole thread. Each call reads again only from the last page on.
function threadReader(id, signal) {
  let settled = [];
  let after = 0;
  return async () => {
    for (;;) {
      const page = await request('query.thread', { id, after }, signal);
      const messages = settled.concat(page.messages ?? []);
      if (!messages.length) throw new Error(`${id} is in no thread.`);
      if (!page.next) return messages;
      [settled, after] = [messages, page.next];
    }
  };
}

async function abandon(id) {
  if (!confirm('Give up this task, and interrupt the work on it?')) return undefined;
  await command('cmd.message.abandon', { ids: [id] });
  return 'Abandoned';
}

function actionsOf({ id, state, ask, to_mailbox: to }) {
  const unread = state === 'stored' || state === 'handed';
  if (unread && to === owner()?.mailbox) return [button('Mark as read', () => command('cmd.message.ack', { ids: [id] }))];
  return [
    state === 'failed' && button('Retry', () => retry([id])),
    state === 'held' && button('Release', () => release([id])),
    (state === 'held' || state === 'stored') && button('Cancel it', () => cancel([id]), 'danger'),
    ask && state === 'delivered' && to !== owner()?.mailbox && button('Abandon', () => abandon(id), 'danger'),
  ];
}

const receiptItem = ({ state, at, reason }) => el('li', { 'data-kind': state }, el('b', state), ` ${exactTime(new Date(at))}`, reason && `: ${reason}`);

function messageCard(report, markdown) {
  const body = el('div', markdown.node(report.body));
  const source = button('Source', () => {
    const raw = source.ariaPressed !== 'true';
    source.ariaPressed = `${raw}`;
    fill(body, raw ? el('pre.verbatim', report.body) : markdown.node(report.body));
  }, 'quiet');
  const settled = report.state === 'answered' || (report.state === 'delivered' && !report.ask);
  return el('article.card.row.message', { tabindex: -1, id: report.id },
    el('.heading', el('b.text', `${report.from_name} → ${report.to_name}`), report.ask && badge('task'), report.kind === 'notice' && badge('notice'), source, timestamp(report.created_at)),
    report.subject && el('h3', report.subject),
    body,
    report.progress?.map((text) => el('.note', `Progress: ${text}`)),
    el('ol.receipts', { 'aria-label': 'Receipts' }, report.receipts.map(receiptItem)),
    !settled && report.reason !== report.receipts.at(-1)?.reason && el('p.muted', report.reason),
    el('.actions', actionsOf(report)));
}

export function threadView(signal, id) {
  const markdown = new Markdown();
  const read = threadReader(id, signal);
  const [title, summary, list, footer] = [el('h1.text', 'Thread'), el('.subtitle'), el('.cards'), el('div')];
  // The messages from first up to end are shown, which at the start are those around id.
  let [first, end] = [0, 0];
  let last = null;
  const widen = (earlier, later) => () => {
    [first, end] = [Math.max(0, first - earlier), end + later];
    reload();
  };
  const [older, newer] = [button('Show earlier', widen(PAGE, 0), 'older'), button('Show later', widen(0, PAGE), 'older')];
  older.hidden = newer.hidden = true;
  // The owner answers whoever spoke last, or follows up their own message.
  const address = () => ({ reply_to: last.id, to: last.from_mailbox === owner()?.mailbox ? last.to : last.from });

  const reload = follow(signal, async () => {
    const opening = !last;
    const messages = await read().catch((error) => {
      if (!opening) throw error;
      fill(list, emptyState('threads', 'No such thread', error.message));
    });
    if (!messages) return;
    last = messages.at(-1);
    if (opening) {
      const at = messages.findIndex((message) => message.id === id);
      [first, end] = [Math.max(0, at - PAGE), at + PAGE];
    }
    const reports = await Promise.all(messages.slice(first, end).map((message) => request('query.message', { id: message.id }, signal)));
    await markdown.load(reports.map(({ body }) => body), signal);
    title.textContent = messages[0].subject || oneLine(messages[0].body, 100);
    summary.textContent = plural(messages.length, 'message');
    older.hidden = first === 0;
    newer.hidden = end >= messages.length;
    showRows(list, reports, { key: (report) => report.id, make: (report) => messageCard(report, markdown) });
    if (opening) {
      fill(footer, mailComposer({ draft: last.thread, placeholder: 'Reply in this thread', label: 'Reply', address }));
      document.getElementById(id)?.scrollIntoView({ block: 'nearest' });
    }
  });
  return view([backLink('#/threads', 'Back to the threads'), el('.title', title, summary)], [older, list, newer], footer);
}
