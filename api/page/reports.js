// A run's timeline and its impact are read from the journal, which can take long. They are loaded
// apart from the rest of the page, and again only while they can grow.

import { get, list, orProblem, replaying } from './api.js';

const retryPause = 5_000;

const keyOf = ({ journal, run }) => run && [journal.id, run.rollout, run.run].join('/');

// pauseAfter is given an answer and how long it took, and returns how many milliseconds it is kept while it can grow.
function report(ask, pauseAfter) {
  let kept = {};
  let busy = false;
  const isOther = (shown) => shown.run && (keyOf(shown) !== kept.key || shown.run.ended !== kept.ended);

  async function fetchFor(shown) {
    const { run } = shown;
    const began = performance.now();
    const fetched = { key: keyOf(shown), ended: run.ended };
    try {
      const answer = await orProblem(ask(['runs', run.rollout, run.run]));
      const grows = !replaying && (!run.ended || answer.open);
      return { ...fetched, answer, until: grows ? performance.now() + pauseAfter(answer, performance.now() - began) : Infinity };
    } catch (error) {
      const problem = `This is not up to date: ${error.status ? error.message : 'rollbook does not answer'}`;
      return { ...fetched, answer: { ...(fetched.key === kept.key && kept.answer), problem }, until: 0, failed: true };
    }
  }

  // latest returns what the page shows by now, which may be another run than when a request began.
  async function update(latest, render) {
    if (busy || !latest().run || (!isOther(latest()) && performance.now() < kept.until)) return;
    busy = true;
    do {
      kept = await fetchFor(latest());
      render();
    } while (isOther(latest()));
    if (kept.failed) setTimeout(() => { busy = false; update(latest, render); }, retryPause);
    else busy = false;
  }

  return { update, of: (shown) => (shown.run && keyOf(shown) === kept.key ? kept.answer : undefined) };
}

export const timeline = report((path) => list(path, {}, 'nodes'), (answer) => answer.nodes?.length ?? 0);

export const impact = report((path) => get([...path, 'impact']), (_, took) => Math.max(10_000, 20 * took));
