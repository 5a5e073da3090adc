// A run as a row for each node that was started, a page of rows at a time, on an axis that fits the page.

import { $, draw, h } from './dom.js';
import { clock, glyph, length, matches, number, percent, stamp, table } from './words.js';

const pageSize = 24;
// In pixels: below narrowChart, a row's name goes above its bars. tickWidth is the room for a time on the axis.
const narrowChart = 640;
const tickWidth = 84;
const tickSeconds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

// The page follows the chosen node or the moment, until someone picks another page.
let page = 0;
let turned = false;
let followed = '';

export function wireTimeline(render) {
  for (const [id, by] of [['earlier', -1], ['later', 1]]) {
    $(id).addEventListener('click', () => {
      page += by;
      turned = true;
      render();
    });
  }
  $('order').addEventListener('change', () => {
    page = 0;
    turned = $('order').value === 'length';
    render();
  });
}

const started = ({ phase }) => phase !== 'Pending' && phase !== 'Deferred';

const rowsOf = new WeakMap();

function allRows(timeline) {
  if (!rowsOf.has(timeline)) {
    const rows = timeline.nodes.map((node) => {
      const spans = node.spans.filter(started);
      return { ...node, spans, start: Date.parse(spans[0]?.start), end: Date.parse(spans.at(-1)?.end), seconds: spans.reduce((sum, span) => sum + span.seconds, 0) };
    });
    rowsOf.set(timeline, rows.filter((row) => row.spans.length));
  }
  return rowsOf.get(timeline);
}

export function drawTimeline({ timeline, run, place, filter, at, now }) {
  $('timeline').hidden = !run;
  if (!run) return;
  const byStart = $('order').value === 'start';
  const rows = (timeline?.nodes ? allRows(timeline) : [])
    .filter((row) => matches(row, filter.find))
    .sort((a, b) => (byStart ? a.start - b.start : b.seconds - a.seconds));

  const following = [run.rollout, run.run, place.node, filter.find, byStart && at].join('\n');
  if (following !== followed) turned = false;
  followed = following;
  if (!turned) {
    const chosen = rows.findIndex((row) => row.name === place.node);
    const newest = byStart ? rows.findLastIndex((row) => row.start <= now) : 0;
    page = Math.floor((chosen >= 0 ? chosen : newest) / pageSize);
  }
  const pages = Math.ceil(rows.length / pageSize);
  page = Math.max(0, Math.min(page, pages - 1));
  // The last page is filled from the one before, so that a live run always shows its latest rows.
  const first = Math.max(0, Math.min(page * pageSize, rows.length - pageSize));
  const shown = rows.slice(first, first + pageSize);

  draw($('timeline-title'), `Timeline of run ${run.run}`);
  draw($('rows-shown'), pages > 1 && `${number(first + 1)}–${number(first + shown.length)} of ${number(rows.length)}`);
  $('earlier').hidden = $('later').hidden = pages < 2;
  const nothing = !timeline ? 'Loading…' : timeline.nodes && (filter.find ? 'No node that was started matches.' : 'No node has been started.');
  draw($('rows'), timeline?.problem && h('p', { class: 'quiet' }, timeline.problem),
    shown.length ? chart(timeline, shown, place.node, at && now) : h('p', { class: 'quiet' }, nothing),
    timeline?.partial && h('p', { class: 'quiet' }, 'Retention has dropped the beginning of this run.'));
  draw($('costs'), timeline?.phases?.some(started) && costs(timeline.phases.filter(started)));
}

function chart(timeline, rows, selected, moment) {
  const stacked = $('rows').clientWidth < narrowChart;
  // The names take up to 35% of the width, and the totals less than a tick.
  const trackWidth = $('rows').clientWidth * (stacked ? 1 : 0.65) - (stacked ? 0 : tickWidth);
  const start = Math.min(...rows.map((row) => row.start));
  const end = Math.max(start + 1000, ...rows.map((row) => row.end));
  const x = (time) => Math.min(1, Math.max(0, (time - start) / (end - start)));
  const within = (span) => Date.parse(span.end) >= start && Date.parse(span.start) <= end;
  const bar = (span) => {
    const left = x(Date.parse(span.start));
    const width = x(Date.parse(span.end)) - left;
    const phase = span.phase ?? 'Not running';
    return h('span', {
      'data-phase': phase, style: `left: ${percent(left)}; width: ${percent(width)}`,
      title: `${phase}${span.reason ? ` (${span.reason})` : ''} for ${length(span.seconds)}, from ${stamp(span.start)}`,
    }, width * trackWidth > 12 && glyph(phase), width * trackWidth > 70 && phase, width * trackWidth > 200 && span.reason && ` · ${span.reason}`);
  };

  const day = 86_400_000;
  const shortest = (end - start) / Math.min(7, Math.max(1, trackWidth / tickWidth));
  const every = 1000 * tickSeconds.find((seconds) => 1000 * seconds >= shortest) || Math.ceil(shortest / day) * day;
  const ticks = [];
  for (let time = Math.ceil(start / every) * every; time < end; time += every) ticks.push(time);
  const label = (time) => (end - start > day ? stamp(time).slice(5, 16) : clock(time));

  return h('div', { class: stacked ? 'chart stacked' : 'chart', style: `--name: min(35%, ${Math.max(16, ...rows.map((row) => row.name.length + 2))}ch)` },
    h('div', { class: 'axis', 'aria-hidden': true },
      ticks.map((time) => h('span', { style: `left: ${percent(x(time))}` }, (1 - x(time)) * trackWidth > tickWidth && label(time))),
      moment && h('b', { class: 'unknown', style: `left: ${percent(x(moment))}` })),
    h('div', { class: 'row quiet', 'aria-hidden': true }, h('span', {}), h('span', {}), h('time', {}, 'UTC')),
    h('div', { class: 'row own' }, h('span', { class: 'quiet' }, 'rollout'),
      h('span', { class: 'track' }, [...timeline.spans, ...timeline.outages].filter(within).map(bar))),
    rows.map((row) => h('button', {
      class: 'row', 'data-node': row.name, 'aria-current': row.name === selected,
      'aria-label': `${row.name}: ${row.spans.map((span) => `${span.phase} ${length(span.seconds)}`).join(', ')}`,
    }, h('b', { title: row.name }, row.name), h('span', { class: 'track' }, row.spans.map(bar)), h('time', {}, length(row.seconds)))));
}

const costs = (phases) => table(['Where the time went', 'Nodes', 'Median', 'Longest', 'Slowest node'], phases.map((p) => [
  [glyph(p.phase), p.phase], number(p.nodes), length(p.medianSeconds), length(p.maxSeconds), h('button', { class: 'link', 'data-node': p.slowest }, p.slowest),
]));
