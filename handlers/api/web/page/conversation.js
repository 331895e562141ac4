// A hosted agent's conversation, live, with the box in which to write to it.
import { oneAtATime, sleep } from './board.js';
import { composer } from './composer.js';
import { events, request } from './connection.js';
import { button, emptyState, reportError } from './controls.js';
import { el } from './dom.js';
import { Markdown } from './markdown.js';
import { entriesOf, joinSteps, markdownOf, showEntries } from './transcript.js';

const KEPT_STEPS = 2000; // while the owner is at the end
const REDRAW_REST = 80;

const isAtEnd = (scroller) => scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 60;

// stayAtEnd keeps the end in view as things grow, unless the owner has scrolled away from it. It gives what is needed to go back there.
export function stayAtEnd(scroller, signal) {
  const position = { atEnd: true };
  let lastTop = 0;
  scroller.addEventListener('scroll', () => {
    position.atEnd = isAtEnd(scroller) || (position.atEnd && scroller.scrollTop >= lastTop);
    lastTop = scroller.scrollTop;
  });
  const observer = new ResizeObserver(() => position.atEnd && scroller.scrollTo(0, scroller.scrollHeight));
  observer.observe(scroller);
  observer.observe(scroller.firstChild);
  signal.addEventListener('abort', () => observer.disconnect());
  return position;
}

export class Conversation {
  #peer;
  #signal;
  #position;
  #steps = [];
  #hasOlder = false;
  #pending = []; // inputs that the daemon has, and the agent has not yet read
  #markdown = new Markdown();
  #following = null;

  #list = el('.transcript', { role: 'log', 'aria-live': 'off' });
  #older = button('Show earlier', () => this.#loadOlder(), 'older');
  #trimmed = el('.note', { hidden: true }, 'Earlier output is no longer kept.');
  #empty = emptyState('threads', 'Nothing said yet', 'Write below to start its first turn.');

  constructor(peer, position, signal) {
    this.#peer = peer;
    this.#position = position;
    this.#signal = signal;
    this.#older.hidden = this.#empty.hidden = true;
    this.nodes = [this.#trimmed, this.#older, this.#empty, this.#list];
    this.composer = composer({ draft: peer.mailbox, placeholder: `Write to ${peer.name}`, send: (text, id) => this.#send(text, `i-${id}`) });
    // A restart may have erased text or restored a backup, so all is read again.
    events.addEventListener('status', ({ detail }) => detail === 'live' && this.#restart(), { signal });
    this.#restart();
  }

  #restart() {
    this.#following?.abort();
    this.#following = new AbortController();
    this.#follow(AbortSignal.any([this.#signal, this.#following.signal])).catch(reportError);
  }

  async #follow(signal) {
    const { mailbox } = this.#peer;
    let stretch = await request('page.output.before', { mailbox }, signal);
    this.#steps = [];
    this.#prepend(stretch);
    for (;;) {
      await this.#draw();
      await sleep(REDRAW_REST);
      stretch = await request('page.output.after', { mailbox, seq: stretch.last }, signal);
      this.#steps = joinSteps(this.#steps, stretch.steps);
      if (this.#position.atEnd && this.#steps.length > KEPT_STEPS) {
        this.#steps = this.#steps.slice(-KEPT_STEPS / 2);
        this.#hasOlder = true;
      }
    }
  }

  #prepend({ steps, older, trimmed }) {
    this.#steps = joinSteps(steps ?? [], this.#steps);
    this.#hasOlder = Boolean(older);
    this.#trimmed.hidden = !trimmed;
  }

  async #loadOlder() {
    const first = this.#steps[0].seq;
    const stretch = await request('page.output.before', { mailbox: this.#peer.mailbox, seq: first }, this.#signal);
    if (this.#steps[0].seq !== first) return;
    const scroller = this.#list.closest('.scroller');
    const fromEnd = scroller.scrollHeight - scroller.scrollTop;
    this.#prepend(stretch);
    await this.#draw();
    scroller.scrollTop = scroller.scrollHeight - fromEnd;
  }

  async #send(text, id) {
    await request('ctl.runtime.input', { name: this.#peer.address, id, text });
    this.#pending.push({ key: id, kind: 'pending', text });
    this.#position.atEnd = true;
    this.#draw();
  }

  #draw = oneAtATime(async () => {
    const settled = new Set(this.#steps.filter(({ kind }) => kind === 'user_message' || kind === 'input_refused').map(({ input }) => input));
    this.#pending = this.#pending.filter(({ key }) => !settled.has(key));
    const entries = [...entriesOf(this.#steps), ...this.#pending];
    await this.#markdown.load(markdownOf(entries), this.#signal);
    this.#older.hidden = !this.#hasOlder;
    this.#empty.hidden = entries.length > 0;
    showEntries(this.#list, entries, this.#markdown);
  });
}
