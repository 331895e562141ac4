// An agent's output, as the entries of a conversation.
import { threadLink } from './board.js';
import { codeBlock, editOf } from './code.js';
import { folded } from './controls.js';
import { el, showRows } from './dom.js';
import { clock, compact, cost, duration, oneLine, timestamp, tokenCount, visible } from './format.js';

const isDelta = ({ kind }) => kind === 'text_delta' || kind === 'thinking_delta';

// joinSteps puts one run of steps after another, and joins a text that was cut between them.
export function joinSteps(earlier, later) {
  const [last, first] = [earlier.at(-1), later[0]];
  if (!last || !first || !isDelta(last) || last.kind !== first.kind) return [...earlier, ...later];
  return [...earlier.slice(0, -1), { ...last, text: last.text + first.text }, ...later.slice(1)];
}

// entriesOf puts each tool's result with its call, and gives each message of an input an entry of its own.
export function entriesOf(steps) {
  const entries = [];
  const running = new Map();
  for (const step of steps) {
    const call = step.kind === 'tool_ended' && running.get(step.tool.id);
    if (call) {
      call.result = step.tool;
      running.delete(step.tool.id);
    } else if (step.opened) {
      entries.push(...step.opened.map((mail) => ({ ...mail, key: `${step.seq} ${mail.id}`, kind: 'mail', isPrompt: !step.mail?.includes(mail.id), at: step.at, text: mail.body })));
    } else if (step.kind in makers) {
      const entry = { ...step, key: step.seq, result: step.kind === 'tool_ended' && step.tool };
      entries.push(entry);
      if (step.kind === 'tool_started') running.set(step.tool.id, entry);
    }
    if (step.kind === 'turn_ended' || step.kind === 'runtime_ended') {
      for (const entry of running.values()) entry.result = { unfinished: true };
      running.clear();
    }
  }
  return entries;
}

export const markdownOf = (entries) => entries.filter(({ kind }) => kind === 'text_delta' || kind === 'mail').map(({ text }) => text ?? '');

const TOOL_OBJECTS = ['command', 'cmd', 'file_path', 'filePath', 'pattern', 'path', 'url', 'query', 'description', 'name', 'to'];

function toolEntry({ tool, result }, _, old) {
  const object = TOOL_OBJECTS.map((field) => tool.input?.[field]).find((value) => typeof value === 'string');
  const edit = editOf(tool.input);
  const state = !result ? 'pending' : result.failed ? 'failed' : result.unfinished ? 'unfinished' : 'done';
  const summary = [
    el('span.dot', { 'data-kind': state }),
    el('b', (tool.name || 'tool').replace(/^mcp__supercode__/, '')),
    el('code.text', visible(oneLine(object ?? tool.title ?? ''))),
    el('small', state === 'done' ? result.millis >= 1000 && duration(result.millis) : state),
  ];
  const command = tool.input?.command ?? tool.input?.cmd;
  const content = () => [
    edit ? codeBlock(edit, 'diff') : tool.input && codeBlock(typeof command === 'string' ? command : JSON.stringify(tool.input, null, 2)),
    result?.output && (!edit || result.failed) && codeBlock(result.output),
  ];
  return folded('tool', summary, content, old ? old.open : Boolean(edit));
}

function mailEntry({ id, from, subject, text, at, isPrompt }, markdown) {
  const sender = el('a', { href: !isPrompt && threadLink(id) }, isPrompt ? 'From ' : 'Mail from ', el('b', from));
  return el('.bubble', el('.heading', sender, el('span.text', subject), timestamp(at)), markdown.node(text));
}

const note = (text, kind = 'plain') => el(`.note.${kind}`, text);

function turnEnd({ end, at }) {
  if (end.status === 'failed') return note(`The turn failed: ${end.error}`, 'bad');
  const tokens = tokenCount(end.tokens);
  const facts = [end.status === 'interrupted' && 'Interrupted', clock(at), tokens && `${compact(tokens)} tokens`, end.cost_micros && cost(end.cost_micros)];
  return note(facts.filter(Boolean).join(' · '), 'end');
}

const makers = {
  user_message: ({ text, at, by_harness: byHarness }, _, old) => (byHarness
    ? folded('more', 'From its harness', () => el('.verbatim', text), old?.open)
    : el('.bubble.mine', el('.heading', el('b', 'You'), timestamp(at)), el('.verbatim', text))),
  pending: ({ text }) => el('.bubble.mine.pending', el('.heading', el('b', 'You'), el('small', 'not read yet')), el('.verbatim', text)),
  mail: mailEntry,
  text_delta: ({ text }, markdown) => el('.said', markdown.node(text ?? '')),
  thinking_delta: ({ text }, _, old) => folded('more', 'Thinking', () => el('.verbatim', text), old?.open),
  tool_started: toolEntry,
  tool_ended: toolEntry,
  request: ({ approval }) => note(`Asked you: ${visible(oneLine(approval?.summary ?? ''))}`),
  compacted: () => note('The conversation was compacted.'),
  turn_ended: turnEnd,
  input_refused: ({ text }) => note(`Your input never ran: ${text}`, 'bad'),
  runtime_ended: ({ text }) => note(`The harness has ended: ${text}`),
  '': () => note('Some output is missing here.', 'bad'),
};

export function showEntries(list, entries, markdown) {
  showRows(list, entries, {
    key: ({ key }) => key,
    version: ({ text, tool, result }) => text ?? (tool && JSON.stringify([tool, result])),
    make: (entry, old) => makers[entry.kind](entry, markdown, old),
  });
}
