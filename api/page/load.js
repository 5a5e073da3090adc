// load gathers all that the page shows of one place: a rollout, a node, a run and a moment.

import { get, list, Problem } from './api.js';

const urgency = ['Halted', 'Stalled', 'Progressing', 'Waiting', 'Paused', 'Aborted', 'Complete'];

// A name in the address may be wrong, or of something that did not exist at that moment. A 429 only means that rollbook is busy.
const orMissing = (answer) => answer.catch((error) => {
  if (error instanceof Problem && error.status < 500 && error.status !== 429) return { missing: error.message };
  throw error;
});

// last is the result of the load before. Its nodes and budgets are used again if the state is the same.
export async function load(place, last) {
  const [journal, runs, rollouts] = await Promise.all([get(['journal']), list(['runs']), list(['rollouts'], { at: place.at })]);
  // The server keeps one past state, and "90m" would mean a different one in each request.
  const at = /^\d*$/.test(place.at) ? place.at : rollouts.at ?? place.at;
  const mostUrgent = rollouts.items.toSorted((a, b) => urgency.indexOf(a.phase) - urgency.indexOf(b.phase))[0];
  const name = place.rollout || mostUrgent?.name || runs.items.at(-1)?.rollout || '';
  const rollout = rollouts.items.find((r) => r.name === name);
  const state = [journal.id, rollouts.sequence, name].join('/');
  const [nodes, why, budgets] = await Promise.all([
    state === last?.state ? { items: last.nodes } : rollout && orMissing(list(['rollouts', name, 'nodes'], { at })),
    place.node && orMissing(get(['nodes', place.node], { at })),
    state === last?.state ? last.budgets : list(['nodebudgets'], { at }),
  ]);
  const own = runs.items.filter((run) => run.rollout === name).sort((a, b) => a.run - b.run);
  const run = own.find((r) => String(r.run) === place.run) ?? own.find((r) => r.run === rollout?.run) ?? own.at(-1);
  return { state: nodes?.missing ? '' : state, journal, runs: own, run, rollouts, name, rollout, nodes: nodes?.items ?? [], why, budgets, at };
}

let kept = {};

// loadTimeline asks again only when the run may have grown, and less often the larger it is.
export async function loadTimeline({ journal, run }) {
  if (!run) return undefined;
  const key = [journal.id, run.rollout, run.run, run.ended, run.phase].join('/');
  if (kept.key !== key || (!run.ended && kept.last !== journal.last && performance.now() > kept.until)) {
    const timeline = await orMissing(list(['runs', run.rollout, run.run], {}, 'nodes'));
    kept = { key, timeline, last: journal.last, until: performance.now() + (timeline.nodes?.length ?? 0) };
  }
  return kept.timeline;
}
