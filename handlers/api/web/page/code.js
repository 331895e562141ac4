// Code, commands and diffs.
import { button } from './controls.js';
import { el } from './dom.js';
import { visible } from './format.js';

const isDiff = (text) => /^(diff --git |@@ -\d|\*\*\* Begin Patch)/m.test(text);

function lineKind(line) {
  if (/^(@@|diff |index |\+\+\+ |--- |\*\*\* )/.test(line)) return 'position';
  return { '+': 'added', '-': 'removed' }[line[0]] ?? 'same';
}

// codeBlock shows text as it is. A diff is coloured, whether or not its language is given.
export function codeBlock(text, language = '') {
  const shown = visible(text.replaceAll('\r\n', '\n').replace(/\n$/, ''));
  const colour = language === 'diff' || language === 'patch' || isDiff(shown);
  const content = colour ? shown.split('\n').map((line) => el(`span.line.${lineKind(line)}`, `${line}\n`)) : shown;
  const copy = button('Copy', () => navigator.clipboard.writeText(text).then(() => 'Copied'), 'copy');
  return el('.code', el('pre', el('code', content)), copy);
}

// replacement gives the diff of one passage for another, with the lines at their ends that they share as context.
function replacement(before, after) {
  const [old, next] = [before, after].map((text) => (text ? text.replace(/\n$/, '').split('\n') : []));
  const head = [];
  const tail = [];
  while (old.length && old[0] === next[0]) {
    head.push(old.shift());
    next.shift();
  }
  while (old.length && old.at(-1) === next.at(-1)) {
    tail.unshift(old.pop());
    next.pop();
  }
  return [[' ', head], ['-', old], ['+', next], [' ', tail]].flatMap(([mark, lines]) => lines.map((line) => mark + line)).join('\n');
}

const firstText = (...values) => values.find((value) => typeof value === 'string');

// editOf gives the change to files that a tool's input or a request describes, as a diff, or else "".
export function editOf(input) {
  if (typeof input === 'string') return isDiff(input) ? input : '';
  if (Array.isArray(input)) return input.map(editOf).filter(Boolean).join('\n@@\n');
  if (!input || typeof input !== 'object') return '';
  const after = firstText(input.new_string, input.newString, input.newText);
  if (after !== undefined) return replacement(firstText(input.old_string, input.oldString, input.oldText, ''), after);
  const path = firstText(input.file_path, input.filePath, input.path);
  if (path && typeof input.content === 'string') return replacement('', input.content);
  const diff = firstText(input.diff, input.patch, input.patchText);
  if (diff) return [path && `*** ${path}`, input.kind?.type === 'add' ? replacement('', diff) : diff].filter(Boolean).join('\n');
  const parts = [input.edits, input.changes, input.input, input.properties?.metadata, input.toolCall?.content];
  return editOf(parts.filter(Boolean));
}
