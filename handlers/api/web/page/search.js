// Search in mail and in agents' output. With no words, it shows what has happened lately.
import { agentLink, follow, isMessageID, threadLink } from './board.js';
import { codeBlock } from './code.js';
import { badge, button, emptyState, folded, view } from './controls.js';
import { el, fill, showRows } from './dom.js';
import { oneLine, timestamp, words } from './format.js';
import { backwards, latest } from './history.js';
import { renderSoon } from './markdown.js';

const PAGE = 40;
const TYPING_PAUSE = 250;
const PROSE = ['mail', 'task', 'answer', 'progress', 'input', 'notice', 'said'];
const NEWS = ['mail', 'task', 'answer', 'progress', 'input', 'notice', 'held', 'failed', 'approval', 'paused', 'resumed', 'stalled', 'problem', 'created', 'handed_over'];

// patternOf matches the words as they were typed, with any space between them. It suits both RE2 and JavaScript.
const patternOf = (typed) => typed.split(/\s+/).map((word) => word.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&')).join('\\s+');

function excerpt({ subject, text }, typed) {
  const whole = subject ? `${subject}: ${text}` : text;
  const match = typed && new RegExp(patternOf(typed), 'i').exec(whole);
  if (!match) return oneLine(whole);
  const start = Math.max(0, match.index - 60);
  const end = match.index + match[0].length;
  return [start > 0 && '…', whole.slice(start, match.index), el('mark', match[0]), whole.slice(end, end + 200)];
}

function inFull(entry) {
  const body = PROSE.includes(entry.kind) ? renderSoon(entry.text) : entry.text && codeBlock(entry.text);
  const [label, href] = isMessageID(entry.id) ? ['Open thread', threadLink(entry.id)] : ['Open conversation', agentLink(entry.mailbox)];
  return [body, el('.actions', el('a.button', { href }, label))];
}

function entryRow(entry, typed) {
  const heading = el('.heading', el('b.text', entry.to ? `${entry.agent} → ${entry.to}` : entry.agent), badge(words(entry.kind), entry.kind), timestamp(entry.at));
  const node = folded('entry', [heading, el('.excerpt', excerpt(entry, typed))], () => inFull(entry));
  node.firstChild.classList.add('row');
  return node;
}

function results(signal, typed) {
  const [list, status] = [el('.list'), el('div')];
  let count = PAGE;
  let found = { entries: [] };
  const draw = (searching) => {
    const nothing = typed
      ? emptyState('search', 'Nothing found', `No mail or output has “${typed}”.`)
      : emptyState('search', 'Nothing has happened yet', 'Tasks, answers, approvals and failures appear here as they come.');
    fill(status, searching ? el('p.muted', 'Searching…') : !found.entries.length && nothing);
    more.hidden = searching || !found.earlier;
    showRows(list, found.entries, { key: JSON.stringify, version: () => 0, make: (entry) => entryRow(entry, typed) });
  };
  // A search can read the whole history, so it shows hits as they come, and goes on from where it stopped. The news is kept up to date.
  const search = async () => {
    draw(true);
    for await (const page of backwards({ grep: `(?i)${patternOf(typed)}` }, PAGE, found.earlier, signal)) {
      found = { entries: [...found.entries, ...page.entries], earlier: page.earlier };
      draw(true);
    }
    draw(false);
  };
  const readNews = async () => {
    found = await latest({ kinds: NEWS }, count, signal);
    draw(false);
  };
  const more = button('Show earlier', () => {
    count += PAGE;
    return typed ? search() : readNews();
  }, 'older');
  more.hidden = true;
  if (typed) {
    search().catch((error) => fill(status, el('p.warning', error.message)));
  } else {
    follow(signal, readNews);
  }
  return [el('h2', typed ? 'Found, newest first' : 'Lately'), list, status, more];
}

export function searchView(signal, typed = '') {
  const body = el('section');
  const box = el('input', { type: 'search', value: typed, placeholder: 'Search mail and what agents said', 'aria-label': 'Search', maxlength: 200 });
  let current = null;
  let timer;
  const run = () => {
    current?.abort();
    current = new AbortController();
    fill(body, results(AbortSignal.any([signal, current.signal]), box.value.trim()));
  };
  box.addEventListener('input', () => {
    history.replaceState(null, '', `#/search/${encodeURIComponent(box.value.toWellFormed())}`);
    clearTimeout(timer);
    timer = setTimeout(run, TYPING_PAUSE);
  });
  run();
  return view(box, body);
}
