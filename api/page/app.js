// The page is drawn from a place (a rollout, a node and a moment), and from the API's data for it.

import { get } from './api.js';
import { drawBudgets } from './budgets.js';
import { drawChain } from './chain.js';
import { drawClock, wireClock } from './clock.js';
import { $ } from './dom.js';
import { drawFleet, wireFleet } from './fleet.js';
import { drawImpact, wireImpact } from './impact.js';
import { load } from './load.js';
import { correct, go, keepSpan, place, wirePlace } from './place.js';
import { loadNow, poll } from './poll.js';
import { impact, timeline } from './reports.js';
import { drawRun } from './run.js';
import { drawStatus, wireStatus } from './status.js';
import { drawRollouts, drawSummary } from './summary.js';
import { drawTimeline, wireTimeline } from './timeline.js';
import { drawAttention, drawWhy } from './why.js';

// With the pause between loads, this is how long the page can show old data as Live.
const patience = 5_000;

const filter = { phase: '', find: '' };
const trouble = { failure: undefined, late: false, refusal: undefined };
let shown;

async function refresh() {
  const asked = { ...place };
  const stillAsked = () => ['rollout', 'run', 'at'].every((key) => place[key] === asked[key]);
  const timer = setTimeout(() => {
    trouble.late = true;
    drawStatus(shown, trouble);
  }, patience);
  try {
    shown = await load(asked, shown);
    trouble.failure = undefined;
    correct(stillAsked() ? { rollout: shown.name, run: shown.span, at: shown.at } : {});
    for (const report of [timeline, impact]) report.update(() => shown, render);
    return shown.rollouts.sequence;
  } catch (error) {
    if (!asked.at || error.status !== 400) {
      trouble.failure = error;
    } else if (stillAsked()) {
      trouble.refusal = error.message;
      correct({ at: '' });
      loadNow();
    }
    return undefined;
  } finally {
    clearTimeout(timer);
    trouble.late = false;
    render();
  }
}

// goToTyped asks first, so that a time which is refused leaves the place as it is.
async function goToTyped(text) {
  try {
    const { at } = text ? await get(['rollouts'], { at: text, limit: 1 }) : {};
    trouble.refusal = undefined;
    go({ at: /^\d*$/.test(text) ? text : at, run: keepSpan() });
  } catch (error) {
    trouble.refusal = error.status ? error.message : `rollbook does not answer, so the page cannot go to ${text}`;
  }
  render();
}

function render() {
  drawStatus(shown, trouble);
  if (!shown) return;
  const { rollout, name } = shown;
  const view = { ...shown, place, filter, timeline: timeline.of(shown), impact: impact.of(shown) };
  document.title = [rollout?.phase, name, 'rollbook'].filter(Boolean).join(' · ');
  document.querySelector('main').hidden = false;
  for (const part of [drawRollouts, drawSummary, drawClock, drawFleet, drawWhy, drawChain, drawAttention, drawRun, drawBudgets, drawTimeline, drawImpact]) part(view);
}

function select(node, gesture) {
  go({ node }, gesture);
  render();
}

document.addEventListener('click', (event) => {
  const target = event.target.closest('[data-node], [data-rollout], [data-filter], [data-at], [data-run], [data-go]');
  if (!target) return;
  const { node, rollout, filter: phase, at, run } = target.dataset;
  if (node !== undefined) select(node);
  else if (at) go({ at, run: keepSpan(), rollout: rollout ?? place.rollout });
  else if (rollout) go({ rollout, run: keepSpan() });
  else if (run) go({ at: '', run });
  else if (phase) {
    filter.phase = filter.phase === phase ? '' : phase;
    render();
  } else go({ at: '', run: keepSpan() });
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
addEventListener('resize', render);

wireStatus();
wireClock(goToTyped);
wireFleet(select);
wireTimeline(render);
wireImpact(render);
wirePlace(() => {
  trouble.refusal = undefined;
  loadNow();
});
poll(refresh);
