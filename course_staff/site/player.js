// Follows RunPlayer's own module. Each player on a page loads this script, which finds its state beside it.
const place = document.currentScript.parentElement;
const state = JSON.parse(place.querySelector('script[type="application/json"]').textContent);
const model = {
  get: (name) => state[name],
  set: (name, value) => (state[name] = value),
  save_changes() {},
  on() {},
  off() {},
};
render({ model, el: place });
place.querySelector("figure.still").hidden = true;
