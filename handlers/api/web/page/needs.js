// The view that the page opens on: what needs the owner.
import { board, isMessageID, onBoard, threadLink, waiting } from './board.js';
import { approvalCard, mailCard, problemCard } from './cards.js';
import { command } from './connection.js';
import { button, emptyState, view } from './controls.js';
import { el, fill, showRows } from './dom.js';
import { age, plural } from './format.js';

const PAGE = 20;

// A reason may count the minutes. That must not redraw a card in which the owner is writing, so the reason is changed in place.
export function showProblems(list, problems) {
  showRows(list, problems, { key: ({ kind, id }) => `${kind} ${id}`, version: ({ remedy }) => remedy, make: problemCard });
  problems.forEach(({ reason }, i) => {
    const node = list.children[i].querySelector('.reason');
    if (node && node.textContent !== reason) node.textContent = reason;
  });
}

const byID = { key: ({ id }) => id, version: () => 0 };
export const showApprovals = (list, approvals) => showRows(list, approvals, { ...byID, make: approvalCard });
const showMail = (list, messages) => showRows(list, messages, { ...byID, make: mailCard });

const markMailRead = () => command('cmd.message.ack', { ids: waiting().mail.map(({ id }) => id) });

function showUnderWay(list, problems) {
  const make = ({ id, agent, reason, since }) => el('a.row.item', { href: isMessageID(id) && threadLink(id) }, el('b', agent), el('span.text', reason), age(since));
  showRows(list, problems, { key: byID.key, make });
}

// section gives an element, and the function that shows rows in it, a page at a time.
function section(title, kind, show, action) {
  let limit = PAGE;
  let rows = [];
  const list = el(`.${kind}`);
  const more = button('Show more', () => {
    limit += PAGE;
    draw(rows);
  });
  const count = el('span.count');
  const node = el('section', { hidden: true }, el('h2', title, count, action), list, more);
  function draw(current, unlisted = 0) {
    rows = current;
    node.hidden = !rows.length;
    more.hidden = rows.length <= limit;
    count.textContent = rows.length + unlisted;
    show(list, rows.slice(0, limit));
  }
  return { node, draw };
}

function allClear() {
  const agents = board.peers.filter((peer) => !peer.owner);
  if (!agents.length) {
    return emptyState('team', 'No agents yet', 'Give one a task from a terminal, and follow it here: ', el('code', "supercode agent spawn fixer 'Fix the failing test'"));
  }
  const busy = agents.filter((peer) => peer.state === 'busy').length;
  return emptyState('done', 'Nothing needs you', busy ? `${plural(busy, 'agent')} at work. ` : 'Nobody is at work. ', el('a', { href: '#/search' }, 'See what has happened'));
}

export function needsView(signal) {
  const sections = {
    approvals: section('Approvals and questions', 'cards', showApprovals),
    stuck: section('Stuck', 'cards', showProblems),
    mail: section('Mail for you', 'cards', showMail, button('Mark these as read', markMailRead, 'quiet')),
    underWay: section('Under way', 'list', showUnderWay),
  };
  const empty = el('div');
  onBoard(signal, () => {
    const rows = waiting();
    for (const [name, { draw }] of Object.entries(sections)) draw(rows[name], name === 'mail' ? board.inbox.remaining : 0);
    const clear = !(rows.approvals.length + rows.stuck.length + rows.mail.length) && allClear();
    if (!clear || clear.textContent !== empty.textContent) fill(empty, clear);
  });
  return view(el('h1', 'Needs you'), [empty, Object.values(sections).map(({ node }) => node)]);
}
