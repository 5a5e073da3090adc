// When the page loads: after a move, after an event, and every few seconds while it shows the present.

import { follow, pause, replaying } from './api.js';
import { isPresent } from './place.js';

// A quiet controller and one that hangs both send no events, so only a request tells them apart.
const idlePause = 3_000;
const failedPause = 2_000;

// due is the time of the next load. An event may bring it forward, but only as far as notBefore. wake ends the wait early.
let due = 0;
let notBefore = 0;
let wake = () => {};
// changed is set by an event that came since the last load began.
let changed = false;
// sequence is that of the state that was loaded last.
let sequence;
let stream;

const mayChange = () => isPresent() && !replaying;

function loadBy(time) {
  due = Math.min(due, time);
  wake();
}

export const loadNow = () => loadBy(0);

// poll calls refresh, which returns the sequence of the state that it shows, or nothing if it failed.
// Only one call runs at a time, so dragging the slider requests only its latest position.
export async function poll(refresh) {
  document.addEventListener('visibilitychange', () => {
    listen();
    loadNow();
  });
  for (;;) {
    const wait = due - performance.now();
    if (wait > 0 || (document.hidden && sequence !== undefined)) {
      await new Promise((resolve) => {
        const timer = setTimeout(resolve, wait > 0 ? Math.min(wait, idlePause) : idlePause);
        wake = () => resolve(clearTimeout(timer));
      });
      continue;
    }
    const began = performance.now();
    due = notBefore = Infinity;
    changed = false;
    const loaded = await refresh();
    sequence = loaded ?? sequence;
    if (loaded !== undefined) listen();
    const ended = performance.now();
    // The page pauses for three times as long as the load took, which limits its load on the controller.
    notBefore = ended + Math.min(Math.max(500, 3 * (ended - began)), idlePause);
    // The past does not change, and the server caches only one past state.
    const idle = mayChange() ? idlePause : Infinity;
    due = Math.min(due, changed ? notBefore : ended + (loaded === undefined ? failedPause : idle));
  }
}

// A browser allows only six connections to a host, so only a visible tab that shows the present keeps a stream.
function listen() {
  if (document.hidden || !mayChange()) {
    stream?.abort();
    return;
  }
  if (stream || sequence === undefined) return;
  stream = new AbortController();
  const onEvent = () => {
    changed = true;
    loadBy(notBefore);
  };
  follow(sequence, onEvent, stream.signal).catch(() => {}).then(async () => {
    await pause(500);
    stream = undefined;
    if (mayChange()) onEvent();
  });
}
