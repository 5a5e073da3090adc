// What the run cost: time out of service, evictions by workload, and what nodes waited for.

import { $, draw, h } from './dom.js';
import { fact, length, number, object, stamp, table } from './words.js';

const mostRows = 8;

let showsAll = false;

export function wireImpact(render) {
  $('impact-all').addEventListener('click', () => {
    showsAll = !showsAll;
    render();
  });
}

// hours also gives less than an hour as a duration, since a small fraction is hard to read.
function hours(seconds) {
  const text = (seconds / 3600).toLocaleString('en', seconds < 3600 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 1 });
  return seconds > 0 && seconds < 3600 ? `${text} (${length(seconds)})` : text;
}

export function drawImpact({ impact, run }) {
  $('impact').hidden = !run;
  if (!run) return;
  const { workloads = [], blockers = [], missing = [], summaries = [] } = impact ?? {};
  const first = (rows) => (showsAll ? rows : rows.slice(0, mostRows));
  const rest = (rows) => rows.length > first(rows).length && h('p', { class: 'quiet' }, `and ${number(rows.length - mostRows)} more`);
  draw($('impact-title'), `Impact of run ${run.run}`, (impact?.open || !run.ended) && h('span', { class: 'quiet' }, ' so far'));
  $('impact-all').hidden = Math.max(workloads.length, blockers.length) <= mostRows;
  draw($('impact-all'), showsAll ? 'Show fewer' : 'Show all');
  draw($('impact-figures'),
    (!impact || impact.problem) && h('p', { class: 'quiet' }, impact?.problem ?? 'Loading…'),
    impact?.workloads && totals(impact),
    workloads.length > 0 && table(['Workload', 'Evictions', 'Below strength', 'Fewest Ready'], first(workloads).map(workload)),
    rest(workloads),
    blockers.length > 0 && table(['Nodes waited for', 'Node time'], first(blockers).map((blocker) => [object(blocker), length(blocker.nodeSeconds)])),
    rest(blockers),
    summaries.map(({ made }) => h('p', { class: 'quiet' }, `From the summary that rollbook made at ${stamp(made)}.`)),
    missing.map((sentence) => h('p', { class: 'missing' }, sentence)));
}

function totals({ workloads, nodeSeconds, deviceSeconds, shared = [] }) {
  return [
    h('dl', {},
      fact('Evictions', number(workloads.reduce((sum, w) => sum + w.evictions, 0))),
      fact('Node-hours', hours(nodeSeconds), "Time under rollbook's cordon"),
      Object.entries(deviceSeconds).map(([resource, seconds]) =>
        fact(resource.endsWith('/gpu') ? `GPU-hours (${resource})` : `Device-hours (${resource})`, hours(seconds)))),
    shared.map((part) => h('p', { class: 'quiet' },
      `${hours(part.nodeSeconds)} of the node-hours also count for ${part.with.map((other) => `run ${other.run} of ${other.rollout}`).join(' and ')}, which shared the drain.`)),
  ];
}

const workload = (w) => [
  [object(w), w.notBack > 0 && h('small', {}, ` ${number(w.notBack)} not back`)], number(w.evictions), length(w.secondsShort), number(w.fewestReady),
];
