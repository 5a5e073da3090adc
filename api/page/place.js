// The place is what the page shows. It is kept in the address, so that it can be shared and Back returns to it.

// at is the moment, and decides which run is shown. run is 'all' if the slider covers the whole journal.
// Without at, it can be the number of an earlier run, which stands for that run's last moment.
export const place = { rollout: '', node: '', run: '', at: '' };

export const isPresent = () => !place.at && !Number(place.run);

// keepSpan is the run to go with a new moment.
export const keepSpan = () => (place.run === 'all' ? 'all' : '');

let moved;
let lastGesture;

const address = (of) => `#${new URLSearchParams(Object.entries(of).filter(([, value]) => value))}`;

// go moves to another place. The moves of one gesture, such as a drag of the slider, are one step for Back.
// Browsers limit how often the address may change, so the later ones reach it only when they are shown.
export function go(change, gesture) {
  const differs = Object.entries(change).some(([key, value]) => place[key] !== value);
  if (differs && !(gesture && gesture === lastGesture)) {
    correct({});
    history.pushState(null, '', address({ ...place, ...change }));
    lastGesture = gesture;
  }
  Object.assign(place, change);
  moved();
}

// correct changes how the place is written, and adds no step for Back.
export function correct(change) {
  Object.assign(place, change);
  if (address(place) !== (location.hash || '#')) history.replaceState(null, '', address(place));
}

export function wirePlace(onMove) {
  moved = onMove;
  const read = () => {
    const given = new URLSearchParams(location.hash.slice(1));
    for (const key of Object.keys(place)) place[key] = given.get(key) ?? '';
    lastGesture = undefined;
    moved();
  };
  addEventListener('popstate', read);
  read();
}
