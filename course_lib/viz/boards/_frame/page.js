// What a board needs of the page: a root that keeps its keys, and a way to redraw that keeps the focus.

export function makeRoot(el) {
  const root = el.appendChild(document.createElement("div"));
  root.className = "course-board tex2jax_ignore";
  root.tabIndex = -1;
  // Otherwise "x" would cut the cell.
  root.dataset.lmSuppressShortcuts = "true";
  root.addEventListener("keydown", (event) => event.stopPropagation());
  root.addEventListener("contextmenu", (event) => {
    event.stopPropagation();
    if (event.target.closest("svg")) event.preventDefault(); // as a long touch would open it
  });
  root.addEventListener("pointerdown", (event) => {
    (event.target.closest("[tabindex], button, input, select") ?? root).focus({ preventScroll: true });
  });
  return root;
}

// Make `parent` hold `html`. An element that is in both stays the same object.
export function redraw(parent, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  const focused = document.activeElement;
  const hadFocus = parent.contains(focused);
  morph(parent, template.content);
  for (const control of parent.querySelectorAll("input[value], select[value]")) {
    // A control that Python has not changed is left as the student is typing or sliding it.
    const value = control.getAttribute("value");
    if (control.drawn !== value && !control.unanswered) control.value = value;
    if (control.tagName === "SELECT") control.value = value;
    control.drawn = value;
  }
  if (hadFocus && document.activeElement !== focused) {
    (focused.isConnected ? focused : parent).focus({ preventScroll: true });
  }
}

function morph(old, fresh) {
  const named = new Map([...old.children].filter((e) => e.dataset.id).map((e) => [e.dataset.id, e]));
  // What has gone goes first, or everything after it would have to be moved.
  const staying = new Set([...fresh.children].map((e) => e.dataset.id));
  for (const [id, element] of named) if (!staying.has(id)) element.remove();
  let here = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    const twin = node.dataset?.id ? named.get(node.dataset.id) : here?.dataset?.id ? null : here;
    if (!twin || twin.nodeName !== node.nodeName) {
      old.insertBefore(node, here);
      continue;
    }
    if (twin === here) here = here.nextSibling;
    else old.insertBefore(twin, here);
    if (twin.isEqualNode(node)) continue;
    if (node.nodeType === Node.TEXT_NODE) {
      twin.data = node.data;
      continue;
    }
    for (const name of twin.getAttributeNames()) if (!node.hasAttribute(name)) twin.removeAttribute(name);
    for (const { name, value } of node.attributes) {
      if (twin.getAttribute(name) !== value) twin.setAttribute(name, value);
    }
    morph(twin, node);
  }
  while (here) {
    const spare = here;
    here = here.nextSibling;
    spare.remove();
  }
}

// Where a point of the window lies, in the units of an SVG picture.
export function inPicture(svg, x, y) {
  const point = new DOMPoint(x, y).matrixTransform(svg.getScreenCTM().inverse());
  return { x: point.x, y: point.y };
}
