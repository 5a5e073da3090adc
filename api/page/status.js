// Whether what the page shows is up to date. This is in the header, which stays in view.

import { Problem, replaying, signingIn } from './api.js';
import { $, draw, put, say } from './dom.js';
import { isPresent } from './place.js';
import { stamp } from './words.js';

// failure is why the last load failed, late is set while a load takes too long, and refusal is why the API refused a time.
export function drawStatus(shown, { failure, late, refusal }) {
  const waiting = late && !signingIn();
  // It can take long to rebuild a past state, and that says nothing about the connection.
  const lost = failure || (waiting && isPresent() && !replaying);
  const mode = lost ? 'Disconnected' : waiting ? 'Loading' : modeOf(shown);
  put($('mode'), 'data-mode', mode);
  draw($('mode'), mode);

  const cause = failure instanceof Problem ? failure.message : 'rollbook does not answer';
  const age = shown ? `What is shown is from ${stamp(shown.now)}, and the` : 'The';
  say($('error'), lost ? `${age} page keeps trying: ${cause}` : refusal);
  say($('warning'), modeOf(shown) !== 'Recording' && shown?.rollouts.warning);
}

function modeOf(shown) {
  if (!shown) return '';
  if (shown.past) return 'Past';
  if (replaying) return 'Recording';
  return shown.rollouts.synced ? 'Live' : 'Not synced';
}

// What else stays in view goes under the header, whose height depends on its notices.
export function wireStatus() {
  new ResizeObserver(([{ target }]) => document.documentElement.style.setProperty('--header', `${target.offsetHeight}px`))
    .observe(document.querySelector('header'));
}
