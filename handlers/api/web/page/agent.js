// One agent: its state, what it waits for, and its conversation or, if the daemon does not host it, its mail.
import { board, isHosted, onBoard, peerID, waiting } from './board.js';
import { mailComposer } from './composer.js';
import { command } from './connection.js';
import { backLink, badge, button, emptyState, view } from './controls.js';
import { Conversation, stayAtEnd } from './conversation.js';
import { el, fill } from './dom.js';
import { showApprovals, showProblems } from './needs.js';
import { interrupt, start } from './remedy.js';
import { contextMeter, stateOf } from './team.js';
import { threadList } from './threads.js';

const SHOWN_PROBLEMS = 5;

async function stop({ name, address }) {
  if (!confirm(`Stop ${name} and its workers? Later mail resumes it.`)) return undefined;
  await command('ctl.agent.stop', { name: address });
  return `Stopped ${name}`;
}

function controlsOf(peer) {
  if (!isHosted(peer)) return [];
  const inTurn = peer.state === 'busy' || peer.state === 'waiting';
  return [
    inTurn && button('Interrupt', () => interrupt(peer.address), 'danger'),
    peer.state === 'stopped' ? button('Start', () => start(peer.address)) : button('Stop', () => stop(peer)),
  ];
}

function titleOf(peer) {
  const facts = [peer.harness, peer.model, peer.parent && `works for ${peer.parent}`].filter(Boolean).join(' · ');
  return [
    el('.who', el('h1', peer.name), badge(stateOf(peer))),
    el('.subtitle', peer.branch && el('span.branch', peer.branch), el('span.facts', { title: peer.cwd }, facts), contextMeter(peer)),
  ];
}

function mailOf(peer, signal) {
  const why = peer.harness ? 'This session is not hosted here, so the page has only its mail.' : 'This is a plain mailbox, with no conversation.';
  return {
    nodes: [el('.note', why), !peer.machine && threadList(signal, peer.address)],
    composer: mailComposer({ draft: peerID(peer), placeholder: `Mail to ${peer.name}`, address: () => ({ to: peer.address }) }),
  };
}

export function agentView(signal, id) {
  const [title, controls, body, footer] = [el('.title'), el('.actions'), el('div'), el('div')];
  const [problems, approvals] = [el('.cards'), el('.cards')];
  const node = view([backLink('#/team', 'Back to the team'), title, controls], [body, problems, approvals], footer);
  let shown = null; // what the body was made for
  let state = null;
  let leave = null;

  onBoard(signal, () => {
    const peer = board.peers.find((candidate) => peerID(candidate) === id);
    const kind = peer ? `${isHosted(peer)}` : 'gone';
    if (kind !== shown) {
      shown = kind;
      leave?.abort();
      leave = new AbortController();
      const until = AbortSignal.any([signal, leave.signal]);
      let content = { nodes: emptyState('team', 'This agent has gone', el('a', { href: '#/search' }, 'Search'), ' still finds what it said.') };
      if (peer) content = isHosted(peer) ? new Conversation(peer, stayAtEnd(node.querySelector('.scroller'), until), until) : mailOf(peer, until);
      fill(body, content.nodes);
      fill(footer, content.composer);
    }
    fill(title, peer && titleOf(peer));
    if (state !== `${kind} ${peer?.state}`) fill(controls, peer && controlsOf(peer));
    state = `${kind} ${peer?.state}`;
    showApprovals(approvals, board.approvals.filter(({ mailbox }) => mailbox === id));
    showProblems(problems, waiting().stuck.filter(({ agent }) => agent === peer?.name).slice(-SHOWN_PROBLEMS));
  });
  return node;
}
