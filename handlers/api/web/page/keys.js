// The keys, which index.html lists. None decides anything by itself: an approval takes a press of its own button.

const all = (selector) => [...document.querySelectorAll(selector)];
const showKeys = () => document.getElementById('keys').showModal();

// neighbour gives the element some steps from the current one, or the first if there is none.
function neighbour(elements, isCurrent, steps) {
  const at = elements.findIndex(isCurrent);
  return elements[at < 0 ? 0 : at + steps];
}

function moveRow(steps) {
  const row = neighbour(all('main .row'), (node) => node.contains(document.activeElement), steps);
  row?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: 'nearest' });
}

const moveAgent = (steps) => neighbour(all('#agents a'), (link) => link.ariaCurrent, steps)?.click();

function search() {
  const focus = () => document.querySelector('main input[type=search]').select();
  if (location.hash.startsWith('#/search')) return focus();
  addEventListener('hashchange', focus, { once: true });
  location.hash = '#/search';
}

function write() {
  const own = document.activeElement.closest('.row')?.querySelector('textarea, input[type=text]');
  (own ?? document.querySelector('main footer textarea'))?.focus();
}

const actions = { j: () => moveRow(1), k: () => moveRow(-1), ']': () => moveAgent(1), '[': () => moveAgent(-1), '/': search, w: write, '?': showKeys };

export function listenForKeys() {
  document.getElementById('show-keys').addEventListener('click', showKeys);
  addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest('dialog')) return;
    if (event.target.matches('textarea, input[type=text], input[type=search]')) {
      if (event.key === 'Escape') {
        event.preventDefault();
        event.target.closest('.row, main').focus();
      }
      return;
    }
    const section = /^\d$/.test(event.key) && all('#sections a')[event.key - 1];
    if (!section && !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    if (section) section.click();
    else actions[event.key]();
  });
}
