// The cards of what waits for the owner: a request, a row of `status`, or mail.
import { agentLink, board, isMessageID, peerID, threadLink } from './board.js';
import { codeBlock, editOf } from './code.js';
import { mailComposer } from './composer.js';
import { command, request } from './connection.js';
import { badge, button, folded, reportError } from './controls.js';
import { el, fill } from './dom.js';
import { age, visible, words } from './format.js';
import { renderSoon } from './markdown.js';
import { questionForm } from './question.js';
import { remedyOf } from './remedy.js';

function card(kind, agent, since, ...content) {
  const peer = board.peers.find(({ name }) => name === agent);
  const name = peer && !peer.owner ? el('a.name', { href: agentLink(peerID(peer)) }, agent) : el('span.name', agent);
  return el('article.card.row', { tabindex: -1, 'data-kind': kind }, el('.heading', badge(words(kind), kind), name, age(since)), content);
}

// The daemon cuts a summary at 32 KiB, and nobody should approve the half of a command.
const mayBeCut = (summary) => new Blob([summary]).size > 32_000;

function subjectOf({ summary, consent, request: asked }) {
  if (consent) return el('p', visible(summary));
  if (asked?.tool_name !== 'ExitPlanMode' || typeof asked.input?.plan !== 'string') return codeBlock(summary);
  return el('div', el('h3', 'May it leave plan mode, and do this?'), renderSoon(asked.input.plan));
}

export function approvalCard(approval) {
  const { id, kind, agent, since, summary, request: asked } = approval;
  const decide = (verdict, done) => command('ctl.runtime.respond', { id, ...verdict }).then(() => `${done} for ${agent}`);
  const whole = folded('more', `The whole request, ${id}`, () => codeBlock(typeof asked === 'string' ? asked : JSON.stringify(asked ?? summary, null, 2)), mayBeCut(summary));
  if (kind === 'question') {
    const form = questionForm(approval);
    const answer = button('Answer', () => decide({ decision: 'allow', ...form.verdict() }, 'Answered'), 'primary');
    const fields = el('.fields', { onkeydown: (event) => event.key === 'Enter' && !event.isComposing && answer.click() }, form.nodes);
    return card(kind, agent, since, fields, el('.actions', answer, button('Decline', () => decide({ decision: 'deny' }, 'Declined'))), whole);
  }
  const purpose = asked?.input?.description;
  const edit = editOf(asked);
  const reason = el('input', { type: 'text', placeholder: 'Reason, if you deny it', 'aria-label': 'Reason, if you deny it' });
  return card(kind, agent, since,
    typeof purpose === 'string' && el('p', visible(purpose)),
    subjectOf(approval),
    asked?.input?.dangerouslyDisableSandbox && el('p.warning', 'It would run outside the sandbox.'),
    edit && codeBlock(edit, 'diff'),
    el('.actions',
      button('Approve', () => decide({ decision: 'allow' }, 'Approved'), 'primary'),
      button('Approve for session', () => decide({ decision: 'allow_for_session' }, 'Approved')),
      button('Deny', () => decide({ decision: 'deny', text: reason.value }, 'Denied'), 'danger'),
      reason),
    whole);
}

function quote(node, message) {
  const title = el('a.route', { href: threadLink(message.id) }, `${message.from_name} → ${message.to_name}`, message.subject && el('b', ` · ${message.subject}`));
  return fill(node, title, el('.clipped', renderSoon(message.body)));
}

const replyBox = (id, placeholder) => mailComposer({ draft: id, placeholder, label: 'Reply', address: () => ({ reply_to: id }) });

// isAskOfOwner is true of a row that a reply clears.
const isAskOfOwner = (problem) => problem.needs_owner && problem.remedy.startsWith('supercode message reply ');

export function problemCard(problem) {
  const { id, kind, agent, since, reason } = problem;
  // The row of a failed turn names its mail only in its remedy.
  const about = [id, ...problem.remedy.split(' ')].find(isMessageID);
  const message = about && el('.quoted');
  if (about) request('query.message', { id: about }).then((report) => quote(message, report)).catch(reportError);
  if (isAskOfOwner(problem)) return card('ask', 'For you', since, message, replyBox(id, 'Your answer'));
  const { advice, buttons } = remedyOf(problem);
  return card(kind, agent, since, el('p.reason', reason), message, advice, buttons.length > 0 && el('.actions', buttons));
}

export function mailCard(message) {
  const body = quote(el('.quoted'), message);
  return card(message.answers && message.kind !== 'notice' ? 'answer' : 'mail', message.from_name, message.created_at, body,
    el('.actions',
      button('Mark as read', () => command('cmd.message.ack', { ids: [message.id] })),
      el('a.button', { href: threadLink(message.id) }, 'Open thread')));
}
