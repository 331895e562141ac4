// Markdown, which the daemon renders and sanitises. This is the only place where a string becomes HTML.
import { codeBlock } from './code.js';
import { request } from './connection.js';
import { reportError } from './controls.js';
import { el, fill } from './dom.js';

const BATCH_LENGTH = 1 << 20;
const rules = { createHTML: (html) => html };
const policy = window.trustedTypes?.createPolicy('markdown', rules) ?? rules;

// Markdown holds the rendered texts of one view.
export class Markdown {
  #html = new Map();

  // load makes these the texts that node can show.
  async load(sources, signal) {
    const html = new Map(sources.map((source) => [source, this.#html.get(source)]));
    const missing = [...html.keys()].filter((source) => html.get(source) === undefined);
    while (missing.length) {
      const batch = [];
      for (let length = 0; missing.length && length < BATCH_LENGTH; length += batch.at(-1).length) batch.push(missing.pop());
      (await request('page.markdown', batch, signal)).forEach((rendered, i) => html.set(batch[i], rendered));
    }
    this.#html = html;
  }

  node(source) {
    const node = el('.markdown');
    node.innerHTML = policy.createHTML(this.#html.get(source));
    for (const code of node.querySelectorAll('pre > code')) {
      code.parentNode.replaceWith(codeBlock(code.textContent, code.className.replace('language-', '')));
    }
    // A link's words may name one site and lead to another.
    for (const link of node.querySelectorAll('a')) {
      if (![link.href, link.getAttribute('href')].includes(link.textContent)) link.after(el('span.destination', ` (${link.host})`));
    }
    return node;
  }
}

// renderSoon is for a text that stands alone. It is shown as it is until it has been rendered.
export function renderSoon(source) {
  const holder = el('div', el('.verbatim', source));
  const markdown = new Markdown();
  markdown.load([source]).then(() => fill(holder, markdown.node(source))).catch(reportError);
  return holder;
}
