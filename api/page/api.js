// The HTTP API. A token lives in this module's memory and nowhere else.

import { $, draw } from './dom.js';

let token = '';
let asking = null;

// replaying is set if the server reads a journal that nothing writes to.
export let replaying = false;
// serverTime is when the server last answered, by its own clock, which the journal's times are from.
export let serverTime = 0;

export const signingIn = () => asking !== null;

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

function askForToken(refusal) {
  asking ??= new Promise((resolve) => {
    const dialog = $('sign-in');
    draw($('refusal'), token && refusal);
    // There is nothing to show without a token.
    dialog.onclose = () => asking && !dialog.open && dialog.showModal();
    dialog.onsubmit = (event) => {
      event.preventDefault();
      token = $('token').value.trim().replace(/^bearer\s+/i, '');
      $('token').value = '';
      asking = null;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  });
  return asking;
}

const busyTries = 30;

async function request(path, parameters, signal) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  for (let tries = 1; ; tries++) {
    const sent = token;
    const response = await fetch(`api/v1/${path.map(encodeURIComponent).join('/')}?${query}`, {
      headers: sent ? { Authorization: `Bearer ${sent}` } : {},
      signal: signal ?? AbortSignal.timeout(60_000),
    });
    if (response.ok) {
      replaying = response.headers.has('Rollbook-Replay');
      serverTime = Date.parse(response.headers.get('Date')) || Date.now();
      return response;
    }
    const { detail = `HTTP ${response.status}` } = await response.json().catch(() => ({}));
    if (response.status === 401 || (response.status === 403 && sent)) {
      if (sent === token) await askForToken(detail);
    } else if (response.status === 429 && tries < busyTries) {
      await pause(1000 * (Number(response.headers.get('Retry-After')) || 1));
    } else {
      throw new Problem(response.status, detail);
    }
  }
}

export const get = async (path, parameters = {}) => (await request(path, parameters)).json();

// list joins the pages of an answer's field.
export async function list(path, parameters = {}, field = 'items') {
  const all = await get(path, parameters);
  for (let page = all; page.continue; ) {
    page = await get(path, { ...parameters, continue: page.continue });
    all[field] = all[field].concat(page[field]);
  }
  return all;
}

// A name in the address may be wrong, or of something that did not exist at that moment. A 429 only means that rollbook is busy.
export const orProblem = (answer) => answer.catch((error) => {
  if (error instanceof Problem && error.status < 500 && error.status !== 429) return { problem: error.message };
  throw error;
});

// Pod events are frequent, and by themselves change nothing that the page shows.
const telling = 'decision,result,fact.view,fact.lease,fact.gate,fact.window,fact.freeze,fact.node-seen,fact.node-budget-seen,fact.node-budget-gone';

// follow calls changed whenever events come after the sequence, until the stream
// ends. It uses fetch, since an EventSource cannot send a token.
export async function follow(sequence, changed, signal) {
  const response = await request(['events', 'stream'], { since: sequence + 1, type: telling }, signal);
  const reader = response.body.getReader();
  while (!(await reader.read()).done) changed();
}
