// The box in which the owner writes. Its text outlasts a reload, and is cleared only once the daemon has it.
import { request } from './connection.js';
import { button } from './controls.js';
import { randomHex } from './credential.js';
import { el } from './dom.js';

const MAX_BODY = 1 << 20;

// composer calls send with the text and 24 hex digits. Those stay the same if the page is
// reloaded before an answer comes, so that the daemon can tell a repeat from a new message.
export function composer({ draft, placeholder, label = 'Send', send }) {
  const key = `draft ${draft}`;
  let saved = JSON.parse(sessionStorage.getItem(key)) ?? { text: '', id: randomHex(12) };
  const box = el('textarea', { rows: 1, placeholder, 'aria-label': placeholder }, saved.text);
  const save = () => {
    saved = { text: box.value, id: randomHex(12) };
    box.style.height = '';
    if (saved.text) box.style.height = `${box.scrollHeight + 2}px`;
    if (saved.text && saved.text.length <= MAX_BODY) sessionStorage.setItem(key, JSON.stringify(saved));
    else sessionStorage.removeItem(key);
  };
  const submit = button(label, async () => {
    if (!box.value.trim()) return box.focus();
    if (box.value.length > MAX_BODY) throw new Error('The text is over the limit of 1 MiB; put it in a file and send the path.');
    box.readOnly = true;
    try {
      const said = await send(box.value, saved.id);
      box.value = '';
      return said;
    } finally {
      box.readOnly = false;
      save();
    }
  }, 'primary');
  box.addEventListener('input', save);
  box.addEventListener('keydown', (event) => {
    // A touch screen has no Shift to hold, so there Enter makes a new line.
    const sends = event.ctrlKey || event.metaKey || !matchMedia('(pointer: coarse)').matches;
    if (event.key === 'Enter' && sends && !event.shiftKey && !event.isComposing) {
      event.preventDefault();
      submit.click();
    }
  });
  return el('.composer', box, submit);
}

// describeProgress says how far a message has come, and never more.
export function describeProgress({ state, to_name: name, reason }) {
  const preposition = { handed: 'to', delivered: 'to', answered: 'by' }[state] ?? 'for';
  return `${state[0].toUpperCase()}${state.slice(1)} ${preposition} ${name}${reason ? `: ${reason}` : ''}`;
}

// mailComposer sends the owner's own words as mail. address gives the recipient, or the message to reply to.
export function mailComposer({ address, ...options }) {
  return composer({
    ...options,
    send: async (body, id) => describeProgress(await request('cmd.message.send', { ...address(), id: `m-${id}`, body, source: 'argument' })),
  });
}
