// The side of the page: why one node waits, and which nodes need attention.

import { $, draw, h } from './dom.js';
import { age, badge, clock, glyph, number, object, sentence, stamp } from './words.js';

const mostBlockers = 8;

export function drawWhy({ why, place, name, now, dropped }) {
  $('why').hidden = !place.node || Boolean(dropped);
  if ($('why').hidden) return;
  const head = h('div', { class: 'head' }, h('h2', {}, place.node), h('button', { 'data-node': '', 'aria-label': 'Close', title: 'Close (Esc)' }, '×'));
  if (why?.name !== place.node) {
    draw($('why'), head, h('p', { class: 'quiet' }, why?.problem ?? 'Loading…'));
    return;
  }
  const facts = [why.zone, why.ready ? 'Ready' : 'NotReady', why.cordoned && 'cordoned', why.version];
  const parts = why.rollouts.toSorted((a, b) => (b.rollout === name) - (a.rollout === name));
  draw($('why'), head, h('p', { class: 'quiet' }, facts.filter(Boolean).join(' · ')),
    why.notes?.map((note) => h('p', { class: 'note' }, sentence(note))),
    parts.length ? parts.map((part) => inRollout(part, now)) : !why.abandonedBy && h('p', {}, 'No rollout selects this node.'));
}

function inRollout(part, now) {
  const since = part.reasonSince ?? part.since;
  const unlisted = Math.max(0, part.blockers.length - mostBlockers) + (part.unlisted ?? 0);
  return h('article', {},
    h('div', { class: 'title' }, badge(part.phase), h('span', { class: 'quiet' }, `in ${part.rollout}`, part.since && ` for ${age(part.since, now)}`)),
    h('p', { class: 'cause' }, part.cause || part.message),
    part.remedy && h('p', { class: 'remedy' }, sentence(part.remedy)),
    part.notes?.map((note) => h('p', { class: 'quiet' }, sentence(note))),
    part.blockers.length > 0 && [
      h('h3', {}, 'Waits for', since && h('span', { class: 'quiet' }, `since ${stamp(since)}`)),
      h('ul', { class: 'blockers' }, part.blockers.slice(0, mostBlockers).map(blocker), unlisted && h('li', { class: 'quiet' }, `and ${number(unlisted)} more`)),
    ],
    part.timeline.length > 0 && [
      h('h3', {}, 'History', h('span', { class: 'quiet' }, 'UTC')),
      h('ol', { class: 'steps' }, steps(part)),
    ]);
}

const blocker = (b) => h('li', {}, object(b), b.detail && h('small', {}, b.detail));

// steps names the runs if the history reaches back into another, since choosing one of its lines goes to that run.
function steps({ timeline, rollout, run: present }) {
  const named = timeline.some(({ run }) => run !== present);
  return timeline.toReversed().map(({ sequence, time, run, phase, reason, message }, i, all) => [
    named && run !== all[i - 1]?.run && h('li', { class: 'quiet' }, run ? `Run ${run}` : 'Before run 1'),
    h('li', {}, h('button', { 'data-at': sequence || time, 'data-rollout': rollout, title: [`Go to ${stamp(time)}`, message].filter(Boolean).join('\n') },
      h('time', {}, clock(time)), glyph(phase), h('span', {}, phase || 'Left'), h('span', { class: 'quiet' }, reason))),
  ]);
}

export function drawAttention({ rollout, place, now }) {
  $('attention').hidden = !rollout;
  const entry = (node, i, all) => {
    const stuck = node.blocked || node.phase === 'Failed';
    const firstOfItsKind = all.findIndex((other) => other.reason === node.reason) === i;
    return h('li', {}, h('button', { 'data-node': node.name, 'aria-current': node.name === place.node, title: node.message },
      glyph(node.phase), h('span', { class: 'names' }, h('b', {}, node.name), ' ', h('span', { class: 'quiet' }, node.phase, stuck && ` · ${node.reason}`)),
      h('time', {}, age(node.since, now)), stuck && firstOfItsKind && h('small', {}, node.message)));
  };
  const blocked = (held) => rollout?.blocked?.filter((node) => (node.phase === 'Held') === held);
  const groups = [['Failed', rollout?.failed], ['Blocked', blocked(false)], ['Held', blocked(true)], ['In flight', rollout?.inFlight]].filter(([, nodes]) => nodes?.length);
  draw($('attention'),
    groups.map(([title, nodes]) => [h('h2', {}, title), h('ul', {}, nodes.map(entry))]),
    !groups.length && h('p', { class: 'quiet' }, 'No node is failed, blocked, held or in flight.'),
    rollout?.unlisted && h('p', { class: 'quiet' }, `and ${number(rollout.unlisted)} more; choose a phase in the fleet to see them`));
}
