// The remedy of a row of `status`, as a button. The daemon chooses it, and words it as a command.
import { board, isHosted, threadLink } from './board.js';
import { codeBlock } from './code.js';
import { describeProgress } from './composer.js';
import { command } from './connection.js';
import { button } from './controls.js';
import { el } from './dom.js';
import { compact } from './format.js';

export const retry = (ids) => command('cmd.message.retry', { ids }).then(({ messages }) => describeProgress(messages[0]));
export const release = (ids) => command('cmd.message.release', { ids }).then(() => 'Released');
export const cancel = (ids) => command('cmd.message.cancel', { ids }).then(() => 'Cancelled');
export const start = (name) => command('ctl.runtime.start', { name }).then((agent) => `Started ${agent.name}`);
export const interrupt = (name) => command('ctl.agent.interrupt', { name }).then(({ interrupted }) => (interrupted ? 'Interrupted' : 'No turn is running'));
const dismiss = (id) => command('cmd.status.dismiss', { ids: [id] });

async function reset(name) {
  if (!confirm(`${name} will forget its conversation, and start afresh.`)) return undefined;
  await command('ctl.runtime.reset', { name });
  return `Reset ${name}`;
}

function raiseBudget(word, tokens) {
  const name = word.replace(/^'(.*)'$/s, '$1').replaceAll(`'\\''`, `'`);
  return button(`Raise the budget to ${compact(tokens)}`, () => command('ctl.agent.change', { name, max_tokens: tokens }).then(() => 'Raised'), 'primary');
}

// Each pattern's function is given the row, and what the pattern captured.
const buttonsByCommand = [
  [/^message retry (.+)/, ({ id }, ids) => [button('Retry', () => retry(ids.split(' ')), 'primary'), button('Dismiss', () => dismiss(id))]],
  [/^dismiss /, ({ id }) => [button('Dismiss', () => dismiss(id), 'primary')]],
  [/^message release /, ({ id }) => [button('Release', () => release([id]), 'primary'), button('Cancel it', () => cancel([id]), 'danger')]],
  [/^message cancel /, ({ id }) => [button('Cancel it', () => cancel([id]), 'danger')]],
  [/^message (show|wait) /, ({ id }) => [el('a.button', { href: threadLink(id) }, 'Open thread')]],
  [/^agent start /, ({ agent }) => [button('Start', () => start(agent), 'primary')]],
  [/^agent interrupt /, ({ agent }) => [button('Interrupt', () => interrupt(agent), 'primary')]],
  [/^agent reset /, ({ agent }) => [button('Reset', () => reset(agent), 'danger')]],
  [/^agent update (.+) --max-tokens (\d+)$/, (_, name, tokens) => [raiseBudget(name, Number(tokens))]],
];

// remedyOf gives a row's buttons, and advice on whatever must be done elsewhere.
export function remedyOf(problem) {
  // A pause that will end by itself has no remedy, but `agent start` cuts it short.
  if (problem.kind === 'paused' && !problem.remedy && board.peers.some((peer) => peer.mailbox === problem.id && isHosted(peer))) {
    return { buttons: [button('Try now', () => start(problem.agent))] };
  }
  const [, first, ours] = problem.remedy.match(/^(?:(?!supercode )(.+?) && )?supercode (.+)$/s) ?? [];
  for (const [pattern, make] of buttonsByCommand) {
    const match = ours?.match(pattern);
    if (match) return { advice: first && [el('p', 'First, in a terminal:'), codeBlock(first)], buttons: make(problem, ...match.slice(1)) };
  }
  return { advice: ours ? codeBlock(problem.remedy) : problem.remedy && el('p', `To go on, ${problem.remedy}.`), buttons: [] };
}
