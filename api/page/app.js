// The page is drawn from a place (a rollout, a node, a run and a time), which is kept in the URL, and from the API's data for it.

import { follow, pause, Problem, replaying } from './api.js';
import { drawBudgets } from './budgets.js';
import { drawClock, wireClock } from './clock.js';
import { $, draw, put, say } from './dom.js';
import { drawFleet, wireFleet } from './fleet.js';
import { load, loadTimeline } from './load.js';
import { drawRollouts, drawSummary } from './summary.js';
import { drawTimeline, wireTimeline } from './timeline.js';
import { drawAttention, drawWhy } from './why.js';

const place = { rollout: '', node: '', run: '', at: '' };
const filter = { phase: '', find: '' };

let shown;
let timeline;
// failure is why the last load failed, and refusal is why the API refused the chosen time.
let failure;
let refusal;

// Some messages change without an event that the page follows.
const idleRefresh = 10_000;
const failedRefresh = 2_000;

// due is the time of the next load. An event may bring it forward, but only as far as notBefore. wake ends the wait early.
let due = 0;
let notBefore = 0;
let wake = () => {};
// changed is set by an event that came since the last load began.
let changed = false;

function refreshBy(time) {
  due = Math.min(due, time);
  wake();
}

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  go(Object.fromEntries(Object.keys(place).map((key) => [key, given.get(key) ?? ''])));
}

function writeAddress() {
  const hash = `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
  if (hash !== (location.hash || '#')) history.replaceState(null, '', hash);
}

function go(change) {
  Object.assign(place, change);
  refusal = undefined;
  refreshBy(0);
}

// Only one load runs at a time, so dragging the slider requests only its latest position.
async function refresh() {
  const asked = { ...place };
  try {
    shown = await load(asked, shown);
    failure = undefined;
    place.rollout ||= shown.name;
    if (place.at === asked.at) place.at = shown.at;
    writeAddress();
    render();
    timeline = await loadTimeline(shown);
    listen();
  } catch (error) {
    if (!asked.at || error.status !== 400) {
      failure = error;
    } else if (place.at === asked.at) {
      go({ at: shown && shown.at !== asked.at ? shown.at : '' });
      refusal = error.message;
    }
  }
  render();
}

async function run() {
  for (;;) {
    const wait = due - performance.now();
    if (wait > 0 || (document.hidden && shown)) {
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, wait > 0 ? Math.min(wait, idleRefresh) : idleRefresh);
        wake = () => resolve(clearTimeout(timer));
      });
      continue;
    }
    const began = performance.now();
    due = notBefore = Infinity;
    changed = false;
    await refresh();
    const ended = performance.now();
    // The page pauses for three times as long as the load took, which limits its load on the controller.
    notBefore = ended + Math.min(Math.max(500, 3 * (ended - began)), idleRefresh);
    // The past does not change, and the server caches only one past state.
    const idle = place.at || replaying ? Infinity : idleRefresh;
    due = Math.min(due, changed ? notBefore : ended + (failure ? failedRefresh : idle));
  }
}

let stream;

// A browser allows only six connections to a host, so only a visible tab that shows the present keeps a stream.
function listen() {
  if (document.hidden || place.at || replaying) {
    stream?.abort();
    return;
  }
  if (stream || !shown) return;
  stream = new AbortController();
  const onEvent = () => {
    changed = true;
    refreshBy(notBefore);
  };
  follow(shown.rollouts.sequence, onEvent, stream.signal).catch(() => {}).then(async () => {
    await pause(500);
    stream = undefined;
    if (!place.at) onEvent();
  });
}

function mode() {
  if (failure) return 'Disconnected';
  if (!shown) return '';
  if (shown.at) return 'Past';
  if (replaying) return 'Recording';
  return shown.rollouts.synced ? 'Live' : 'Not synced';
}

function render() {
  put($('mode'), 'data-mode', mode());
  draw($('mode'), mode());
  const cause = failure instanceof Problem ? failure.message : 'rollbook does not answer';
  say($('error'), failure ? `What is shown may be old, and the page keeps trying: ${cause}` : refusal);
  if (!shown) return;
  const { rollouts, rollout, run: current } = shown;
  const now = Math.max(Date.parse(rollouts.at ?? rollouts.time) || 0, mode() === 'Live' ? Date.now() : 0);
  const ofThisRun = timeline?.missing || (timeline?.rollout === current?.rollout && timeline?.run === current?.run);
  const view = { ...shown, place, filter, now, timeline: ofThisRun ? timeline : undefined };
  say($('warning'), mode() !== 'Recording' && rollouts.warning);
  document.title = rollout ? `${rollout.phase} · ${rollout.name} · rollbook` : 'rollbook';
  document.querySelector('main').hidden = false;
  for (const part of [drawRollouts, drawSummary, drawClock, drawFleet, drawWhy, drawAttention, drawBudgets, drawTimeline]) part(view);
}

function select(node) {
  go({ node });
  render();
}

document.addEventListener('click', (event) => {
  const target = event.target.closest('[data-node], [data-rollout], [data-filter], [data-at], [data-go]');
  if (!target) return;
  const { node, rollout, filter: phase, at } = target.dataset;
  if (node !== undefined) select(node);
  else if (rollout) go({ rollout, run: '' });
  else if (at) go({ at });
  else if (phase) {
    filter.phase = filter.phase === phase ? '' : phase;
    render();
  } else go({ at: '', run: place.run === 'all' ? 'all' : '' });
  if (node) $('why').scrollIntoView({ block: 'nearest' });
  if (node === '') $('grid').focus();
});

document.addEventListener('keydown', (event) => {
  if (event.target.matches('dialog *, input:not([type=range])') || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === 'Escape') select('');
  if (event.key === '/') {
    event.preventDefault();
    $('find').focus();
  }
});

$('find').addEventListener('input', () => {
  filter.find = $('find').value.trim().toLowerCase();
  render();
});

document.addEventListener('visibilitychange', () => {
  listen();
  refreshBy(0);
});
addEventListener('hashchange', readAddress);

wireClock(go);
wireFleet(select);
wireTimeline(render);
readAddress();
run();
