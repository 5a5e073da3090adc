// What happened in the run: its failures, its halt, what people asked for, and how it ended.

import { $, draw, h } from './dom.js';
import { count, glyph, isInJournal, stamp } from './words.js';

const mostControls = 10;

export function drawRun({ run, journal }) {
  const entries = run ? [...setbacks(run), ...controls(run)].sort((a, b) => Date.parse(a.time) - Date.parse(b.time)) : [];
  // The outcome comes last, although the rollback that caused it can be recorded a moment later.
  if (run?.ended && run.outcome !== 'Complete') entries.push({ time: run.ended, title: run.outcome, link: false });
  $('run').hidden = !entries.length;
  if (!entries.length) return;
  const entry = ({ time, phase, title, detail, link = true }) => h('li', {}, h('b', {}, phase && glyph(phase), title),
    link && isInJournal(time, journal) ? h('button', { class: 'link', 'data-at': time, title: 'Go to this time' }, stamp(time)) : h('time', {}, stamp(time)),
    detail && h('small', {}, detail));
  const unlisted = [[(run.failures ?? 0) - (run.firstFailures?.length ?? 0), 'later failure'], [run.halts - 1, 'earlier halt'], [run.controls?.length - mostControls, 'earlier control']]
    .filter(([n]) => n > 0).map(([n, noun]) => count(n, noun));
  draw($('run'), h('h2', {}, `In run ${run.run}`),
    h('ol', {}, entries.map(entry)),
    unlisted.length > 0 && h('p', { class: 'quiet' }, `and ${unlisted.join(', ')}`));
}

const setbacks = ({ firstFailures = [], lastHalt }) => [
  ...firstFailures.map(({ time, node, message }) => ({ time, phase: 'Failed', title: `${node} failed`, detail: message })),
  ...(lastHalt ? [{ time: lastHalt.time, phase: 'Halted', title: 'Halted', detail: lastHalt.message }] : []),
];

const controls = (run) => (run.controls ?? []).slice(-mostControls).map(({ time, action, ignored, claimedBy, manager, reason }) => ({
  time,
  title: `${action}${ignored ? ' (ignored)' : ''}`,
  detail: [reason && `“${reason}”`, `by ${claimedBy || manager || 'someone'} (not verified)`].filter(Boolean).join(' '),
}));
