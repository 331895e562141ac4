// Tokens by day, and by agent or team.
import { follow } from './board.js';
import { request } from './connection.js';
import { emptyState, switcher, view } from './controls.js';
import { el, fill } from './dom.js';
import { compact, cost, dayOfYear, tokenCount } from './format.js';

const RANGES = { '7d': 7, '30d': 30, '90d': 90 };
const COLOURS = 6; // the rest share one more

function lastDays(count) {
  const now = new Date();
  return Array.from({ length: count }, (_, i) => new Date(now.getFullYear(), now.getMonth(), now.getDate() + i + 1 - count));
}

const dayKey = (date) => [date.getFullYear(), date.getMonth() + 1, date.getDate()].map((part) => `${part}`.padStart(2, '0')).join('-');

function sum(rows) {
  const of = (read) => rows.reduce((total, row) => total + (read(row) ?? 0), 0);
  return {
    turns: of((row) => row.turns), input: of((row) => row.tokens.input), output: of((row) => row.tokens.output),
    tokens: of((row) => tokenCount(row.tokens)), micros: of((row) => row.cost_micros), unpriced: of((row) => row.unpriced_tokens),
  };
}

// A cost is only what harnesses have reported, so one that leaves some turns out is a lower bound.
const costOf = ({ micros, unpriced }) => (micros ? cost(micros) + (unpriced ? '+' : '') : '–');

// roundUp gives a round number, no less than amount, whose half is round too.
function roundUp(amount) {
  const unit = 10 ** Math.floor(Math.log10(amount));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((times) => unit * times >= amount);
}

function chart(rows, days, users) {
  const byDay = Map.groupBy(rows, ({ day }) => day);
  const top = roundUp(Math.max(1, ...[...byDay.values()].map((some) => sum(some).tokens)));
  const series = new Map(users.map((user) => [user.mailbox, user.series]));
  const every = Math.ceil(days.length / 7);
  const columns = days.map((date, i) => {
    const used = byDay.get(dayKey(date)) ?? [];
    const parts = [...Map.groupBy(used, ({ mailbox }) => series.get(mailbox))].sort(([a], [b]) => a - b).map(([number, some]) => el('span', {
      'data-series': number,
      title: `${dayOfYear(date)}, ${number < COLOURS ? some[0].agent : 'others'}: ${compact(sum(some).tokens)} tokens`,
      style: { height: `${(100 * sum(some).tokens) / top}%` },
    }));
    return el('.day', parts, (days.length - 1 - i) % every === 0 && el('small', dayOfYear(date)));
  });
  return el('.panel', el('.bars', { role: 'img', 'aria-label': 'Tokens by day' }, el('.scale', [top, top / 2, 0].map((amount) => el('small', compact(amount)))), el('.days', columns)));
}

function table(users, by) {
  const line = (user) => el('tr',
    el('th', { scope: 'row' }, el('span.dot', { 'data-series': user.series }), user.name),
    [user.turns, user.input, user.output].map((amount) => el('td', compact(amount))), el('td', costOf(user)));
  return el('.panel', el('table.figures', el('thead', el('tr', [by, 'turns', 'input', 'output', 'cost'].map((name) => el('th', name)))), el('tbody', users.map(line))));
}

function report(rows, days, by) {
  if (!rows.length) return emptyState('usage', 'No tokens used in this time', 'Each turn of a hosted agent is counted here when it ends.');
  const users = [...Map.groupBy(rows, ({ mailbox }) => mailbox)]
    .map(([mailbox, own]) => ({ mailbox, name: own[0].agent + (own[0].deleted ? ' (deleted)' : ''), ...sum(own) }))
    .sort((a, b) => b.tokens - a.tokens)
    .map((user, rank) => ({ ...user, series: Math.min(rank, COLOURS) }));
  const total = sum(rows);
  const figures = [[compact(total.tokens), 'tokens'], [compact(total.turns), 'turns'], [costOf(total), 'reported cost']];
  return [
    el('.totals', figures.map(([figure, name]) => el('.panel', el('b', figure), el('small', name)))),
    chart(rows, days, users),
    table(users, by),
    total.unpriced > 0 && el('p.muted', `Harnesses reported no cost for ${compact(total.unpriced)} of these tokens.`),
  ];
}

export function usageView(signal, chosenRange, chosenGrouping) {
  const range = Object.hasOwn(RANGES, chosenRange) ? chosenRange : '7d';
  const by = chosenGrouping === 'team' ? 'team' : 'agent';
  const body = el('.cards');
  let shown;
  follow(signal, async () => {
    const days = lastDays(RANGES[range]);
    const zone = { zone: Intl.DateTimeFormat().resolvedOptions().timeZone, offset: -60 * new Date().getTimezoneOffset() };
    const rows = (await request('query.usage', { since: days[0], by: ['day', by], ...zone }, signal)) ?? [];
    const now = JSON.stringify([days[0], rows]);
    if (now !== shown) fill(body, report(rows, days, by));
    shown = now;
  });
  return view([
    el('h1', 'Usage'),
    switcher('Grouping', ['agent', 'team'].map((name) => [name, `#/usage/${range}/${name}`]), by),
    switcher('Range', Object.keys(RANGES).map((name) => [name, `#/usage/${name}/${by}`]), range),
  ], body);
}
