// Reading what has happened, as `supercode log` does.
import { request } from './connection.js';

// latest gives the newest entries that a query selects, newest first, and the cursor from which to ask for earlier ones, if there may be any.
export async function latest(query, count, before, signal) {
  const entries = [];
  do {
    const page = await request('query.history', { ...query, last: count - entries.length, before }, signal);
    entries.push(...(page.entries ?? []).reverse());
    before = page.earlier;
  } while (before && entries.length < count);
  return { entries, earlier: before };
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
