// Times, numbers and text, as a person reads them.
import { el } from './dom.js';

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export function duration(ms) {
  if (ms < MINUTE) return `${Math.max(0, Math.round(ms / 1000))}s`;
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)}m`;
  if (ms < DAY) return `${Math.floor(ms / HOUR)}h ${Math.floor((ms % HOUR) / MINUTE)}m`;
  return `${Math.floor(ms / DAY)}d`;
}

// A formatter is slow to make, so each is made once, when it is first needed.
function formatter(Kind, options) {
  let made;
  return (value) => (made ??= new Kind(undefined, options)).format(value);
}

export const timeOfDay = formatter(Intl.DateTimeFormat, { hour: 'numeric', minute: '2-digit' });
export const exactTime = formatter(Intl.DateTimeFormat, { timeStyle: 'medium' });
export const dayOfYear = formatter(Intl.DateTimeFormat, { month: 'short', day: 'numeric' });
export const compact = formatter(Intl.NumberFormat, { notation: 'compact', maximumFractionDigits: 1 });
const dollars = formatter(Intl.NumberFormat, { style: 'currency', currency: 'USD' });

export const cost = (micros) => (micros < 10_000 ? `< ${dollars(0.01)}` : dollars(micros / 1e6));
export const tokenCount = (tokens) => (tokens ? tokens.input + tokens.output : 0);
export const words = (name) => name.replaceAll('_', ' ');
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? '' : 's'}`;

// clock gives the time, with its date unless that is today.
export function clock(at) {
  const date = new Date(at);
  return date.toDateString() === new Date().toDateString() ? timeOfDay(date) : `${dayOfYear(date)}, ${timeOfDay(date)}`;
}

export const timestamp = (at) => el('time', { datetime: at }, clock(at));

function ageText(at) {
  const ms = Date.now() - new Date(at);
  return ms < MINUTE ? 'just now' : `${duration(ms)} ago`;
}

export const age = (at) => el('time.age', { datetime: at }, ageText(at));

setInterval(() => {
  for (const node of document.querySelectorAll('time.age')) node.textContent = ageText(node.dateTime);
}, MINUTE / 4);

export const oneLine = (text, limit = 300) => text.slice(0, 4 * limit).replace(/\s+/g, ' ').trim().slice(0, limit);

// visible spells out the characters that could make a command look like another: controls, and those that hide or reorder text.
export function visible(text) {
  return text.replace(/[^\P{Cc}\n\t]|[\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ufeff\u{e0000}-\u{e007f}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
}
