// The slider, which covers one run or the whole journal, over a curve of that run's progress.

import { $, draw, h, put } from './dom.js';
import { go } from './place.js';
import { stamp } from './words.js';

const steps = 1000;

// span is what the slider covers. It is open if its end is the present.
let span = { start: 0, end: 0, open: true, run: '' };
let dragging = false;
// drags counts the times that the slider was grabbed.
let drags = 0;
// typed is set while someone is typing in the time box. written is what the page last put there.
let typed = false;
let written = '';

function write(time) {
  typed = false;
  $('moment').value = written = time ? stamp(time) : '';
}

function spanOf({ journal, end, run, span: chosen, timeline }) {
  const first = Date.parse(journal.firstTime) || 0;
  if (!run || chosen === 'all') return { start: first, end, open: true, run: 'all' };
  const start = Date.parse(run.started);
  if (!run.ended) return { start: Math.max(first, start), end, open: true, run: String(run.run) };
  const last = Date.parse(timeline?.lastMoment ?? run.ended);
  return { start: last < first ? start : Math.max(first, start), end: last, dropped: last < first, run: String(run.run) };
}

export function wireClock(goToTyped) {
  const slider = $('slider');
  const slide = () => {
    const time = Math.round(span.start + ((span.end - span.start) * slider.valueAsNumber) / steps);
    const present = span.open && slider.valueAsNumber === steps;
    write(time);
    go({ at: present ? '' : new Date(time).toISOString(), run: span.run === 'all' ? 'all' : '' }, `drag ${drags}`);
  };
  slider.addEventListener('input', slide);
  slider.addEventListener('pointerdown', () => {
    dragging = true;
    drags++;
  });
  for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => (dragging = false));

  $('span').addEventListener('change', ({ target: { value } }) => go(value === 'all' ? { run: value } : { run: value, at: '' }));

  $('moment').addEventListener('input', () => (typed = true));
  $('moment').addEventListener('blur', () => (typed = false));
  $('moment').addEventListener('keydown', ({ key, target }) => {
    if (key !== 'Enter') return;
    typed = false;
    // The box leaves out the milliseconds, so its own text would be another moment.
    if (target.value.trim() !== written) goToTyped(target.value.trim().replace(/ UTC$/i, ''));
  });
}

function label({ run, outcome, phase, halts, failures }) {
  const setback = halts && phase !== 'Halted' ? 'halted' : failures && !halts && `${failures} failed`;
  return [`Run ${run}`, outcome || phase, setback].filter(Boolean).join(' · ');
}

export function drawClock(view) {
  const { place, runs, now, past, dropped } = view;
  // The scale must not change while someone drags the slider.
  if (!dragging) span = spanOf(view);
  draw($('span'), runs.toReversed().map((run) => h('option', { value: run.run }, label(run))), h('option', { value: 'all' }, 'Whole journal'));
  $('span').value = Number(place.run) ? place.run : span.run;
  draw($('span-start'), span.start > 0 && stamp(span.start));
  draw($('span-end'), span.end > 0 && stamp(span.end));
  put($('latest'), 'aria-pressed', String(!past));
  $('slider').disabled = span.end <= span.start || Boolean(span.dropped);
  drawCurve(view.timeline);

  // A late response for an earlier position must not move the slider back.
  if (dragging || place.at !== view.at) return;
  $('slider').value = view.at ? Math.round((steps * (now - span.start)) / (span.end - span.start)) : steps;
  put($('slider'), 'aria-valuetext', view.at ? stamp(now) : 'Latest');
  const selecting = document.activeElement === $('moment') && !view.at && $('moment').value === written;
  if (!typed && !selecting) write(!dropped && now);
}

function drawCurve(timeline) {
  const nodes = timeline?.nodes ?? [];
  const area = (times) => {
    const added = new Array(steps + 1).fill(0);
    for (const time of times) {
      added[Math.min(steps, Math.max(0, Math.round((steps * (Date.parse(time) - span.start)) / (span.end - span.start || 1))))]++;
    }
    let total = 0;
    const stairs = added.map((n, x) => (n ? `H${x}V${(100 - (100 * (total += n)) / nodes.length).toFixed(1)}` : ''));
    return `M0 100${stairs.join('')}H${steps}V100Z`;
  };
  put($('curve-started'), 'd', area(nodes.map((node) => node.started).filter(Boolean)));
  put($('curve-done'), 'd', area(nodes.filter((node) => node.upgraded && node.ended).map((node) => node.ended)));
}
