// load gathers what the page shows of one place. All of it is of one moment, and of the run that the rollout was in then.

import { get, list, orProblem, replaying, serverTime } from './api.js';

const urgency = ['Halted', 'Stalled', 'Progressing', 'Waiting', 'Paused', 'Aborted', 'Complete'];

// last is the result of the load before. Its nodes and budgets are used again if the state is the same.
export async function load(place, last) {
  const [journal, allRuns, rollouts] = await Promise.all([get(['journal']), list(['runs']), list(['rollouts'], { at: place.at })]);
  // The server keeps one past state, and "90m" would mean a different one in each request.
  const at = /^\d*$/.test(place.at) ? place.at : rollouts.at ?? place.at;
  // The journal's last state holds until the present, unless nothing writes to it.
  const end = Math.max(Date.parse(journal.lastTime) || 0, replaying ? 0 : serverTime);
  const now = at ? Date.parse(rollouts.at) : Math.max(end, Date.parse(rollouts.time) || 0);
  const begun = allRuns.items.filter((run) => Date.parse(run.started) <= now).sort((a, b) => Date.parse(b.started) - Date.parse(a.started) || b.run - a.run);
  const deleted = [...new Set(begun.map((run) => run.rollout))].filter((name) => !rollouts.items.some((r) => r.name === name));

  const mostUrgent = rollouts.items.toSorted((a, b) => urgency.indexOf(a.phase) - urgency.indexOf(b.phase))[0];
  const name = place.rollout || mostUrgent?.name || deleted[0] || '';
  const rollout = rollouts.items.find((r) => r.name === name);
  const runs = allRuns.items.filter((run) => run.rollout === name);
  const run = rollout ? runs.find((r) => r.run === rollout.run) : begun.find((r) => r.rollout === name);
  const shown = { journal, end, now, at, past: Boolean(at), span: place.run === 'all' ? 'all' : '', rollouts, deleted, name, runs, run };

  const earlier = !at && runs.find((r) => String(r.run) === place.run && r.run !== rollout?.run);
  if (earlier) {
    const { lastMoment } = await orProblem(get(['runs', name, earlier.run], { limit: 1 }));
    if (Date.parse(lastMoment) >= Date.parse(journal.firstTime)) return load({ ...place, rollout: name, run: '', at: lastMoment }, last);
    // Retention has dropped the run's events. The present is about another run, so none of it is shown.
    return { ...shown, past: true, dropped: true, span: place.run, run: earlier, nodes: [], budgets: { items: [] } };
  }

  const state = [journal.id, rollouts.sequence, name].join('/');
  const [nodes, why, budgets] = await Promise.all([
    state === last?.state ? { items: last.nodes } : rollout && orProblem(list(['rollouts', name, 'nodes'], { at })),
    place.node && orProblem(get(['nodes', place.node], { at })),
    state === last?.state ? last.budgets : list(['nodebudgets'], { at }),
  ]);
  return { ...shown, state: nodes?.problem ? '' : state, rollout, nodes: nodes?.items ?? [], why, budgets };
}
