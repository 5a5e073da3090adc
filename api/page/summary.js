// The list of rollouts, and where the chosen one stands.

import { $, draw, h } from './dom.js';
import { age, badge, fact, glyph, isFlowing, isInJournal, length, number, phases, sentence, stamp } from './words.js';

export function drawRollouts({ rollouts, deleted, name }) {
  draw($('rollouts'), [...rollouts.items, ...deleted.map((gone) => ({ name: gone, phase: 'Deleted' }))].map((r) =>
    h('button', { 'data-rollout': r.name, 'aria-current': r.name === name }, glyph(r.phase), h('span', {}, r.name), ' ', h('small', {}, r.phase))));
}

export function drawSummary(view) {
  const { rollout, run, name, at } = view;
  if (rollout) draw($('summary'), standing(view));
  else if (run) draw($('summary'), pastRun(view));
  else {
    draw($('summary'), h('h1', {}, name || 'No rollouts'), h('p', { class: 'quiet' },
      name ? `There is no rollout of this name ${at ? 'at this moment' : 'now'}.` : 'Apply a NodeRollout, and it appears here.'));
  }
}

const target = (name, images = []) => fact('Target', images.join(', ') || name, [name, ...images].join('\n'));

function runFact(run, now) {
  const later = Date.parse(run.ended) > now && run.outcome !== 'Complete' ? ` · later ${run.outcome.toLowerCase()}` : '';
  return fact('Run', `${run.run} · ${age(run.started, Math.min(now, Date.parse(run.ended) || now))}${later}`, `started ${stamp(run.started)}`);
}

function standing({ rollout, run, name, now }) {
  const { counts, estimate, lastControl: control } = rollout;
  return [
    h('div', { class: 'title' }, h('h1', {}, name), badge(rollout.phase),
      rollout.since && h('span', { class: 'quiet', title: `since ${stamp(rollout.since)}` }, `for ${age(rollout.since, now)}`)),
    h('div', { id: 'message' }, h('p', { class: 'cause' }, sentence(rollout.cause || rollout.message)), rollout.remedy && h('p', { class: 'remedy' }, sentence(rollout.remedy))),
    h('dl', {},
      fact('Current', `${number(counts.Current)} of ${number(rollout.nodes)}`),
      target(rollout.target, rollout.daemonSets?.flatMap((set) => set.images ?? [])),
      run && runFact(run, now),
      fact('Wave', rollout.wave),
      fact(isFlowing(rollout) ? 'Left' : 'Left, once unblocked', estimate && `about ${length(estimate.seconds)}`, 'If nothing delays it'),
      control && fact('Last asked', `${control.action}${control.ignored ? ' (ignored)' : ''}${control.reason ? `: ${control.reason}` : ''}`,
        [control.reason, `${stamp(control.time)}, by ${control.claimedBy || control.manager || 'someone'} (not verified)`].filter(Boolean).join('\n'))),
    h('div', { class: 'bar', 'aria-hidden': true }, phases.filter((phase) => counts[phase]).map((phase) =>
      h('span', { 'data-phase': phase, style: `flex-grow: ${counts[phase]}`, title: `${phase}: ${number(counts[phase])}` }))),
  ];
}

// pastRun is for a run whose rollout cannot be shown beside it, because it is deleted or retention has dropped that time.
function pastRun({ run, name, now, dropped, journal }) {
  const ended = run.ended && `Run ${run.run} ended at ${stamp(run.ended)}`;
  return [
    h('div', { class: 'title' }, h('h1', {}, name), badge(dropped ? run.outcome : 'Deleted')),
    h('p', { id: 'message' },
      dropped ? `${ended}. Retention has dropped its events, so its nodes and its timeline cannot be shown.` : ['The rollout has been deleted. ', ended && `${ended}. `],
      !dropped && isInJournal(run.ended, journal) && h('button', { class: 'link', 'data-run': run.run }, 'Show its nodes as they were then')),
    h('dl', {}, fact('Outcome', run.outcome), target(run.target, run.images), runFact(run, now)),
  ];
}
