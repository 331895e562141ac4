// The parts that views are made of.
import { el, fill, icon } from './dom.js';

export function toast(text, kind = 'note') {
  const node = el(`.toast.${kind}`, { role: kind === 'error' && 'alert', onclick: () => node.remove() }, text);
  const toasts = document.getElementById('toasts');
  [...toasts.children].slice(0, -2).forEach((old) => old.remove());
  toasts.append(node);
  setTimeout(() => node.remove(), kind === 'error' ? 15_000 : 3000);
}

// reportError says nothing of a call that was given up because its view was left.
export function reportError(error) {
  if (error.name !== 'AbortError') toast(error.message, 'error');
}

// button runs act, once at a time, and shows the text that it gives or its failure.
export function button(label, act, kind = 'plain') {
  const node = el(`button.${kind}`, { type: 'button' }, label);
  node.addEventListener('click', async (event) => {
    // The second half of a double click could land on the row that has moved up.
    if (event.detail > 1 || node.ariaBusy) return;
    node.ariaBusy = 'true';
    try {
      const said = await act();
      if (typeof said === 'string') toast(said);
    } catch (error) {
      reportError(error);
    }
    node.ariaBusy = null;
  });
  return node;
}

// switcher is a row of links, of which one is the current page. Each choice is a label and an address.
export function switcher(label, choices, current) {
  return el('nav.switcher', { 'aria-label': label }, choices.map(([text, href]) => el('a', { href, 'aria-current': text === current && 'page' }, text)));
}

export function emptyState(iconName, title, ...hint) {
  return el('.empty', icon(iconName), el('h2', title), el('p', ...hint));
}

export const badge = (text, kind) => el('span.badge', { 'data-kind': kind ?? text }, text);

// view is a page with a header that stays, a body that scrolls, and perhaps a footer.
export function view(header, body, footer) {
  return el('.view', el('header', el('.column', header)), el('.scroller', { tabindex: -1 }, el('.column', body)), footer && el('footer', el('.column', footer)));
}

export const backLink = (href, label) => el('a.back', { href, 'aria-label': label }, icon('back'));

// folded is a summary whose content is made when it is first opened.
export function folded(kind, summary, make, open = false) {
  const node = el(`details.${kind}`, { open }, el('summary', summary));
  const complete = () => node.open && node.children.length === 1 && node.append(fill(el('.content'), make()));
  node.addEventListener('toggle', complete);
  complete();
  return node;
}
