// The list of rollouts, and where the chosen one stands.

import { $, draw, h } from './dom.js';
import { age, badge, glyph, length, number, phases, sentence, stamp } from './words.js';

export function drawRollouts({ rollouts, name }) {
  draw($('rollouts'), rollouts.items.map((r) =>
    h('button', { 'data-rollout': r.name, 'aria-current': r.name === name }, glyph(r.phase), r.name, ' ', h('small', {}, r.phase))));
}

const fact = (term, value, title) => value && h('div', { title }, h('dt', {}, term), h('dd', {}, value));

export function drawSummary({ rollout, name, runs, at, now }) {
  if (!rollout) {
    draw($('summary'), h('h1', {}, name || 'No rollouts'), h('p', { class: 'quiet' },
      name ? `There is no rollout of this name ${at ? 'at this moment' : 'now'}.` : 'Apply a NodeRollout, and it appears here.'));
    return;
  }
  const { counts, estimate, lastControl: control } = rollout;
  const run = runs.find((r) => r.run === rollout.run);
  const images = (rollout.daemonSets ?? []).flatMap((set) => set.images ?? []);
  const elapsed = run && age(run.started, Math.min(now, Date.parse(run.ended) || now));
  draw($('summary'),
    h('div', { class: 'title' }, h('h1', {}, name), badge(rollout.phase),
      rollout.since && h('span', { class: 'quiet', title: `since ${stamp(rollout.since)}` }, `for ${age(rollout.since, now)}`)),
    h('dl', {},
      fact('Current', `${number(counts.Current)} of ${number(rollout.nodes)}`),
      fact('Target', images.join(', ') || rollout.target, [rollout.target, ...images].join('\n')),
      fact('Run', run && `${run.run} · ${elapsed}`, run && `started ${stamp(run.started)}`),
      fact('Wave', rollout.wave),
      fact(rollout.blocked?.some((node) => node.phase !== 'Deferred') ? 'Left, once unblocked' : 'Left', estimate && `about ${length(estimate.seconds)}`, 'If nothing delays it'),
      fact('Last asked', control && `${control.action}${control.ignored ? ' (ignored)' : ''}`,
        control && `${stamp(control.time)}, by ${control.claimedBy || control.manager || 'someone'} (not verified)`)),
    h('p', { id: 'message' }, sentence(rollout.message)),
    h('div', { class: 'bar', 'aria-hidden': true }, phases.filter((phase) => counts[phase]).map((phase) =>
      h('span', { 'data-phase': phase, style: `flex-grow: ${counts[phase]}`, title: `${phase}: ${number(counts[phase])}` }))));
}
