// How phases, objects, numbers and times are shown. Times are in UTC, as in the journal and the log.

import { h } from './dom.js';

export const phases = ['Current', 'Releasing', 'Verifying', 'Held', 'Upgrading', 'Draining', 'Waiting', 'Cordoning', 'Pending', 'Deferred', 'Failed'];

export const glyph = (phase) => h('i', { class: 'glyph', 'data-phase': phase, 'aria-hidden': true });

export const badge = (phase) => h('span', { class: 'badge', 'data-phase': phase }, glyph(phase), phase);

// object names something in the cluster or in a rollout's spec. A node can be chosen.
export const object = ({ kind, namespace, name }) => [
  h('span', { class: 'quiet' }, kind), ' ',
  kind === 'Node' ? h('button', { class: 'link', 'data-node': name }, name) : h('code', {}, namespace ? `${namespace}/${name}` : name),
];

export const fact = (term, value, title) => value && h('div', { title }, h('dt', {}, term), h('dd', {}, value));

// The first cell of each of a table's rows is its heading.
export const table = (heads, rows) => h('table', {},
  h('thead', {}, h('tr', {}, heads.map((head) => h('th', { scope: 'col' }, head)))),
  h('tbody', {}, rows.map(([first, ...rest]) => h('tr', {}, h('th', { scope: 'row' }, first), rest.map((cell) => h('td', {}, cell))))));

export const number = (n) => n.toLocaleString('en');

export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

export const percent = (part) => `${(100 * part).toFixed(3)}%`;

export const clock = (time) => new Date(time).toISOString().slice(11, 19);

export const stamp = (time) => `${new Date(time).toISOString().slice(0, 10)} ${clock(time)} UTC`;

export function length(seconds) {
  if (seconds < 9.95) return `${Math.max(0, Number(seconds.toFixed(1)))}s`;
  const s = Math.round(seconds);
  const pair = (large, unit, small, part) => (small ? `${large}${unit} ${small}${part}` : `${large}${unit}`);
  if (s < 60) return `${s}s`;
  if (s < 3600) return pair(Math.floor(s / 60), 'm', s % 60, 's');
  if (s < 86400) return pair(Math.floor(s / 3600), 'h', Math.floor(s / 60) % 60, 'm');
  return pair(Math.floor(s / 86400), 'd', Math.floor(s / 3600) % 24, 'h');
}

export const age = (since, now) => (since ? length((now - Date.parse(since)) / 1000) : '');

export const isFlowing = (rollout) => rollout.phase === 'Progressing' && !rollout.blocked?.some((node) => node.phase !== 'Deferred');

export const isInJournal = (time, journal) => Date.parse(time) >= Date.parse(journal.firstTime);

const lastCommand = /^(.*:) ((?:kubectl|rollbook) .*)$/s;
const innerCommand = /(?<= with | run )(rollbook (?:rollback|retry) .*?)(?=[,.](?: |$))/;

// sentence sets apart the commands in a message, so that one click selects one.
export function sentence(message = '') {
  const [, words = message, last] = lastCommand.exec(message) ?? [];
  return [
    words.split(innerCommand).map((part, i) => (i % 2 ? h('code', { class: 'command' }, part) : part)),
    last && [' ', h('code', { class: 'command last' }, last)],
  ];
}

// matches applies the search box to a node.
export const matches = (node, find) => !find || `${node.name} ${node.zone ?? ''} ${node.reason ?? ''}`.toLowerCase().includes(find);
