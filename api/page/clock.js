// The slider, which covers one run or the whole journal, over a curve of that run's progress.

import { $, draw, h, put } from './dom.js';
import { stamp } from './words.js';

const steps = 1000;

let runs = [];
// span is what the slider covers. It is open if its end is the present.
let span = { start: 0, end: 0, open: true, run: '' };
let dragging = false;
// typed is set while someone is typing in the time box.
let typed = false;

const iso = (time) => new Date(time).toISOString();

// A superseded run ends in the same batch that starts the next run.
const lastMoment = (run) => Math.max(Date.parse(run.started), Date.parse(run.ended) - (run.outcome === 'Complete' ? 0 : 1));

function spanOf({ journal, run, place }) {
  const first = Date.parse(journal.firstTime) || 0;
  const last = Date.parse(journal.lastTime) || 0;
  if (!run || place.run === 'all' || (run.ended && lastMoment(run) < first)) return { start: first, end: last, open: true, run: 'all' };
  return { start: Math.max(first, Date.parse(run.started)), end: run.ended ? lastMoment(run) : last, open: !run.ended, run: String(run.run) };
}

export function wireClock(go) {
  const slider = $('slider');
  const slide = () => {
    const time = Math.round(span.start + ((span.end - span.start) * slider.valueAsNumber) / steps);
    const present = span.open && slider.valueAsNumber === steps;
    typed = false;
    $('moment').value = stamp(time);
    go({ at: present ? '' : iso(time), run: present && span.run !== 'all' ? '' : span.run });
  };
  slider.addEventListener('input', slide);
  slider.addEventListener('pointerdown', () => (dragging = true));
  for (const end of ['pointerup', 'pointercancel']) addEventListener(end, () => (dragging = false));

  $('span').addEventListener('change', ({ target: { value } }) => {
    const run = runs.find((r) => String(r.run) === value);
    go(run ? { run: run.ended ? value : '', at: run.ended ? iso(lastMoment(run)) : '' } : { run: value });
  });

  $('moment').addEventListener('input', () => (typed = true));
  $('moment').addEventListener('blur', () => (typed = false));
  $('moment').addEventListener('keydown', ({ key, target }) => {
    if (key !== 'Enter') return;
    typed = false;
    go({ at: target.value.trim().replace(/ UTC$/i, ''), run: span.run === 'all' ? 'all' : '' });
  });
}

export function drawClock(view) {
  const { place, rollouts } = view;
  runs = view.runs;
  // The scale must not change while someone drags the slider.
  if (!dragging) span = spanOf(view);
  draw($('span'),
    runs.toReversed().map((run) => h('option', { value: run.run }, `Run ${run.run} · ${run.outcome || run.phase}`)),
    h('option', { value: 'all' }, 'Whole journal'));
  $('span').value = span.run;
  draw($('span-start'), span.start > 0 && stamp(span.start));
  draw($('span-end'), span.end > 0 && stamp(span.end));
  put($('latest'), 'aria-pressed', String(!place.at));
  $('slider').disabled = span.end <= span.start;
  drawCurve(view.timeline);

  // A late response for an earlier position must not move the slider back.
  if (dragging || place.at !== view.at) return;
  const moment = Date.parse(rollouts.at ?? rollouts.time);
  const step = Math.round((steps * (moment - span.start)) / (span.end - span.start));
  $('slider').value = view.at ? step : steps;
  put($('slider'), 'aria-valuetext', view.at ? stamp(moment) : 'Latest');
  const selecting = document.activeElement === $('moment') && !view.at;
  if (!typed && !selecting) $('moment').value = moment ? stamp(moment) : '';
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
