// How much of each NodeBudget is used.

import { $, draw, h } from './dom.js';
import { number, sentence, stamp } from './words.js';

const mostNodes = 12;
const labels = { HasRoom: 'Has room', UsedUp: 'Used up', NoNodes: 'No nodes' };
const urgency = ['Invalid', 'Frozen', 'UsedUp', 'NoNodes', 'HasRoom'];

export function drawBudgets({ budgets, rollouts }) {
  // While rollbook is not synced at all, the page's banner has the warning.
  const warning = rollouts.synced && budgets.warning;
  $('budgets').hidden = !budgets.items.length && !warning;
  const sorted = budgets.items.toSorted((a, b) => urgency.indexOf(a.reason) - urgency.indexOf(b.reason));
  draw($('budgets'), h('h2', {}, 'NodeBudgets'), warning && h('p', {}, sentence(warning)), sorted.map(budget));
}

function budget({ name, reason, message, nodes, unavailable, maxUnavailable, unavailableNodes = [], freezes = [] }) {
  const limit = maxUnavailable ?? nodes;
  const unlisted = unavailable - Math.min(unavailableNodes.length, mostNodes);
  return h('article', { 'data-budget': reason },
    h('div', { class: 'title' }, h('h3', {}, name), h('span', { class: 'badge' }, labels[reason] ?? reason),
      maxUnavailable !== undefined && h('span', { class: 'quiet' }, `${number(unavailable)} of ${number(limit)} used`)),
    nodes > 0 && h('div', { class: 'bar', 'aria-hidden': true },
      unavailable > 0 && h('span', { style: `flex-grow: ${unavailable}` }),
      limit > unavailable && h('span', { class: 'free', style: `flex-grow: ${limit - unavailable}` })),
    h('p', {}, sentence(message)),
    unavailable > 0 && h('p', { class: 'links' },
      unavailableNodes.slice(0, mostNodes).map((node) => h('button', { class: 'link', 'data-node': node.name, title: node.cause }, node.name)),
      unlisted > 0 && h('span', { class: 'quiet' }, `and ${number(unlisted)} more`)),
    freezes.slice(0, 2).map((freeze) => h('small', {}, `Freeze from ${stamp(freeze.from)} to ${stamp(freeze.until)}`, freeze.reason && `: ${freeze.reason}`)));
}
