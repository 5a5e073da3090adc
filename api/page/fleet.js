// The nodes by zone: tiles with names if they fit, and otherwise a small mark for each, grouped by phase.

import { $, draw, h, put } from './dom.js';
import { count, glyph, matches, number, phases } from './words.js';

const mostTiles = 96;

// cells are in reading order. A cell shows whichever node is at its position, so an update moves no element.
let cells = [];
let drawn = {};
let selected = '';

export function drawFleet(view) {
  const { nodes, filter: { phase, find } } = view;
  $('fleet').hidden = !view.rollout;
  if (nodes !== drawn.nodes || phase !== drawn.phase || find !== drawn.find) drawCells(view);
  drawn = { nodes, phase, find };

  selected = view.place.node;
  const active = cells.find((cell) => cell.dataset.node === selected);
  const before = $('grid').querySelector('[aria-selected]');
  if (before !== active) before?.removeAttribute('aria-selected');
  active?.setAttribute('aria-selected', 'true');
  if (active) put($('grid'), 'aria-activedescendant', active.id);
  else $('grid').removeAttribute('aria-activedescendant');
}

function drawCells({ nodes, rollout, filter }) {
  const counts = rollout?.counts ?? {};
  draw($('legend'), phases.map((phase) =>
    h('button', { 'data-filter': phase, 'aria-pressed': filter.phase === phase, class: counts[phase] ? undefined : 'none' },
      glyph(phase), phase, ' ', h('b', {}, number(counts[phase] ?? 0)))));

  const wanted = nodes.filter((node) => (!filter.phase || node.phase === filter.phase) && matches(node, filter.find));
  const tiles = wanted.length <= mostTiles;
  if (!tiles) wanted.sort((a, b) => phases.indexOf(a.phase) - phases.indexOf(b.phase));
  const zones = [...Map.groupBy(wanted, (node) => node.zone ?? '')].sort(([a], [b]) => a.localeCompare(b));

  const grid = $('grid');
  put(grid, 'class', tiles ? 'tiles' : wanted.length <= 1200 ? 'marks' : 'marks small');
  // Cloud providers' node names are long, and differ only at the end.
  if (tiles) grid.style.setProperty('--tile', `${Math.max(16, ...wanted.map((node) => Math.min(node.name.length, 48) + 5))}ch`);
  grid.hidden = !wanted.length;
  $('no-nodes').hidden = !grid.hidden;
  cells = [];
  resize(grid, zones.length, () => h('div', { class: 'zone', role: 'group' }, h('div', { class: 'zone-name', 'aria-hidden': true }), h('div', { class: 'cells' })));
  zones.forEach(([zone, members], i) => drawZone(grid.children[i], zone || 'No zone', members, tiles));
}

function resize(parent, size, make) {
  for (let n = parent.childElementCount; n < size; n++) parent.append(make());
  for (let n = parent.childElementCount; n > size; n--) parent.lastElementChild.remove();
}

function drawZone(element, zone, members, tiles) {
  const [label, holder] = element.children;
  const byPhase = Map.groupBy(members, (node) => node.phase);
  put(element, 'aria-label', `${zone}, ${count(members.length, 'node')}`);
  draw(label, h('b', {}, zone), h('span', { class: 'phase-counts' }, phases.filter((phase) => byPhase.has(phase)).map((phase) =>
    h('span', { title: phase }, glyph(phase), number(byPhase.get(phase).length)))));

  resize(holder, members.length, () => h('div', { role: 'option' }));
  let cell = holder.firstElementChild;
  for (const node of members) {
    put(cell, 'id', `cell-${cells.length}`);
    put(cell, 'data-node', node.name);
    put(cell, 'data-phase', node.phase);
    put(cell, 'title', `${node.name}: ${node.phase}${node.blocked ? ', blocked' : ''}${node.reason ? ` (${node.reason})` : ''}`);
    cell.toggleAttribute('data-blocked', Boolean(node.blocked) && node.phase !== 'Deferred');
    const cause = node.blocked || node.phase === 'Failed' ? ` · ${node.reason}` : '';
    if (tiles) draw(cell, h('b', {}, node.name), h('small', {}, node.phase + cause));
    else if (cell.firstChild) cell.replaceChildren();
    cells.push(cell);
    cell = cell.nextElementSibling;
  }
}

// across returns the nearest cell in the row above or below, which may be in another zone.
function across(from, direction) {
  const { offsetTop: top, offsetLeft: left } = cells[from];
  let best;
  for (let i = from + direction; cells[i]; i += direction) {
    if (cells[i].offsetTop === top) continue;
    if (best && cells[i].offsetTop !== best.offsetTop) break;
    if (!best || Math.abs(cells[i].offsetLeft - left) < Math.abs(best.offsetLeft - left)) best = cells[i];
  }
  return best;
}

export function wireFleet(select) {
  const choose = (cell, gesture) => {
    if (!cell) return;
    cell.scrollIntoView({ block: 'nearest' });
    select(cell.dataset.node, gesture);
  };
  $('grid').addEventListener('keydown', (event) => {
    const at = cells.findIndex((cell) => cell.dataset.node === selected);
    const move = {
      ArrowLeft: () => cells[at - 1],
      ArrowRight: () => cells[at + 1],
      ArrowUp: () => across(at, -1),
      ArrowDown: () => across(at, 1),
      Home: () => cells[0],
      End: () => cells.at(-1),
    }[event.key];
    if (event.key === 'Enter') $('why').focus();
    if (!move || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(at < 0 && event.key !== 'End' ? cells[0] : move(), 'arrows');
  });
  $('find').addEventListener('keydown', (event) => {
    if (event.key !== 'Enter') return;
    choose(cells.find((cell) => cell.dataset.node === event.target.value.trim()) ?? cells[0]);
    $('grid').focus();
  });
}
