// Reading what has happened, as `supercode log` does.
import { request } from './connection.js';

// backwards yields pages of the entries before a cursor, newest first, until it has given count.
// Each has the cursor from which to ask for earlier ones, if there may be any.
export async function* backwards(query, count, before, signal) {
  do {
    const page = await request('query.history', { ...query, last: count, before }, signal);
    const entries = (page.entries ?? []).reverse();
    yield { entries, earlier: page.earlier };
    count -= entries.length;
    before = page.earlier;
  } while (before && count > 0);
}

// latest gives the newest entries as one page.
export async function latest(query, count, signal) {
  let all = { entries: [] };
  for await (const { entries, earlier } of backwards(query, count, undefined, signal)) all = { entries: [...all.entries, ...entries], earlier };
  return all;
}

// since gives all the entries past a cursor, oldest first, and the cursor at their end.
export async function since(query, after, signal) {
  let entries = [];
  for (let more = true; more; ) {
    const page = await request('query.history', { ...query, after }, signal);
    entries = entries.concat(page.entries ?? []);
    ({ next: after, more } = page);
  }
  return { entries, next: after };
}
