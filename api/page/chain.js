// The chain of waits, from the rollout to the root cause.

import { $, draw, h } from './dom.js';
import { isFlowing, object } from './words.js';

export function drawChain({ rollout }) {
  const chain = rollout?.chain ?? [];
  // While nodes only take their turns, the chain changes with each of them and explains nothing.
  $('chain').hidden = chain.length < 2 || isFlowing(rollout);
  draw($('chain'), h('h2', {}, 'What the rollout waits for'), h('ol', {}, chain.map((link) => h('li', {}, object(link), h('small', {}, link.text)))));
}
