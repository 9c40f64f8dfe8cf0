// Follows RunPlayer's own module and its `styles`. Each player loads this script, which finds its state beside it.
const place = document.currentScript.parentElement;
const state = JSON.parse(place.querySelector('script[type="application/json"]').textContent);
const model = {
  get: (name) => state[name],
  set: (name, value) => (state[name] = value),
  save_changes() {},
  on() {},
  off() {},
};
// In a shadow tree, because the book and the slides have rules of their own for `.controls` and `.caption`.
const el = place.appendChild(document.createElement("div")).attachShadow({ mode: "open" });
el.appendChild(document.createElement("style")).textContent = styles;
render({ model, el });
place.querySelector("figure.still").hidden = true;
