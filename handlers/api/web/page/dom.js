// Making elements. A string is always text here, never markup.

// el makes an element from "tag.class.class", optional attributes, and children. A child that is false or null is left out.
export function el(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag || 'div');
  if (classes.length) node.className = classes.join(' ');
  if (parts[0]?.constructor === Object) setAttributes(node, parts.shift());
  return fill(node, parts);
}

function setAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') node.addEventListener(name.slice('on'.length), value);
    else if (name === 'style') Object.assign(node.style, value); // the content policy refuses the attribute
    else if (value != null && value !== false) node.setAttribute(name, value === true ? '' : value);
  }
}

// fill replaces an element's children.
export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return node;
}

const drawn = new WeakMap();

// showRows makes parent hold an element for each row, in order. A row keeps its element, and so its
// focus, selection and typed text, for as long as its version stays the same. make is also given the element that it replaces.
export function showRows(parent, rows, { key, version = JSON.stringify, make }) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  let refocus;
  for (const row of rows) {
    const old = before.get(key(row));
    const now = version(row);
    const node = old && old.version === now ? old.node : make(row, old?.node);
    if (old?.node === document.activeElement) refocus = node;
    after.set(key(row), { version: now, node });
  }
  for (const [id, { node }] of before) {
    if (after.get(id)?.node !== node) node.remove();
  }
  let next = parent.firstChild;
  for (const { node } of after.values()) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
  drawn.set(parent, after);
  refocus?.focus({ preventScroll: true });
}

const iconPaths = {
  needs: 'M4 13l3-8h10l3 8v6H4zM4 13h5l1 2.5h4l1-2.5h5',
  team: 'M9 4h6v5H9zM3 15h6v5H3zM15 15h6v5h-6zM12 9v3M6 15v-3h12v3',
  threads: 'M4 5h16v11H10l-4 4v-4H4zM8 9h8M8 12h5',
  search: 'M4 10.5a6.5 6.5 0 1 0 13 0a6.5 6.5 0 1 0-13 0M15.5 15.5L20 20',
  timeline: 'M4 6h9M9 12h11M6 18h8',
  usage: 'M5 20v-7M12 20V4M19 20V9',
  back: 'M15 5l-7 7 7 7',
  done: 'M5 12.5l4.5 4.5L19 7.5',
};

export function icon(name) {
  const [svg, path] = ['svg', 'path'].map((tag) => document.createElementNS('http://www.w3.org/2000/svg', tag));
  setAttributes(svg, { viewBox: '0 0 24 24', class: 'icon', 'aria-hidden': 'true' });
  setAttributes(path, { d: iconPaths[name] });
  return fill(svg, path);
}
