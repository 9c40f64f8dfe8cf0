// The browser's half of board.py: it reports gestures, one at a time, and shows the scene that comes back.
import { inPicture, makeRoot, redraw } from "./page.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

function render({ model, el }) {
  const root = makeRoot(el);
  const queue = [];
  let asked = null; // the ticket of the gesture that Python is answering
  let held = null; // what the pointer is pressing
  let pointed = null;
  let timer, resting;
  const picture = () => root.querySelector("svg");
  const named = (element) => (root.contains(element) ? element.closest("[data-id]") : null);

  function send(gesture) {
    // While Python is busy, only the newest place of a drag or a slider is worth drawing.
    const last = queue.at(-1);
    if (last?.id === gesture.id && (last?.kind === "drag" || (last?.kind === "set" && gesture.kind === "set"))) {
      queue.pop();
    }
    queue.push(gesture);
    sendNext();
  }

  function sendNext() {
    if (!asked && queue.length) {
      clearTimeout(resting);
      resting = setTimeout(() => {
        root.classList.toggle("waiting", Boolean(asked));
        model.send({ kind: "rest" });
      }, 400);
      asked = Math.random().toString(36).slice(2);
      const { place, ...gesture } = queue.shift();
      model.send({ ...gesture, ...place?.(), ticket: asked });
    }
    root.setAttribute("aria-busy", Boolean(asked));
  }

  function show() {
    const { html, tick, answered } = model.get("scene");
    if (answered === asked) asked = null;
    if (!asked) root.classList.remove("waiting");
    for (const control of root.querySelectorAll("input")) {
      control.unanswered = queue.some((gesture) => gesture.id === control.dataset.id);
    }
    redraw(root, html);
    if (held?.line) picture().append(held.line);
    light(pointed);
    sendNext();
    clearTimeout(timer);
    if (tick && !asked) timer = setTimeout(() => root.offsetParent && send({ kind: "tick" }), tick);
  }

  function light(element) {
    pointed = element;
    const ids = (element?.isConnected && element.closest("[data-lights]")?.dataset.lights.split(" ")) || [];
    for (const each of root.querySelectorAll("svg [data-id]")) each.classList.toggle("lit", ids.includes(each.dataset.id));
  }

  // Where an element is: its data-at="x y", or else its middle.
  function middle(element) {
    const [x, y] = element.dataset.at?.split(" ").map(Number) ?? [];
    const box = element.getBoundingClientRect();
    return x === undefined ? inPicture(picture(), box.x + box.width / 2, box.y + box.height / 2) : { x, y };
  }

  function moved(event) {
    const at = inPicture(picture(), event.clientX, event.clientY);
    return { id: held.id, x: at.x + held.offset.x, y: at.y + held.offset.y };
  }

  root.addEventListener("pointerdown", (event) => {
    if (event.button !== 0 || !event.isPrimary || !event.target.closest("svg")) return;
    const element = named(event.target);
    const [at, drag] = [inPicture(picture(), event.clientX, event.clientY), element?.dataset.drag];
    const from = drag ? middle(element) : at;
    const offset = drag === "move" ? { x: from.x - at.x, y: from.y - at.y } : { x: 0, y: 0 };
    held = { id: element?.dataset.id ?? "", drag, at, from, offset, start: [event.clientX, event.clientY] };
    root.setPointerCapture(event.pointerId);
    light(event.target);
  });
  root.addEventListener("pointermove", (event) => {
    if (!held) return light(event.target);
    if (!event.isPrimary) return;
    held.dragging ||= Math.hypot(event.clientX - held.start[0], event.clientY - held.start[1]) > 5;
    if (held.dragging && held.drag === "move") send({ kind: "drag", ...moved(event) });
    if (held.dragging && held.drag === "line") {
      held.line ??= picture().appendChild(document.createElementNS(picture().namespaceURI, "path"));
      held.line.setAttribute("class", "rubber");
      held.line.setAttribute("d", `M${held.from.x} ${held.from.y}L${moved(event).x} ${moved(event).y}`);
    }
    held.last = moved(event);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    root.addEventListener(type, (event) => {
      if (!held || !event.isPrimary) return;
      if (type === "pointercancel") {
        held.line?.remove(); // after a drop it stays until the answer is drawn
        if (held.dragging && held.drag === "move") send({ kind: "drop", ...held.last });
      } else if (!held.dragging) {
        send({ kind: "press", id: held.id, ...held.at });
      } else if (held.drag) {
        const under = document.elementsFromPoint(event.clientX, event.clientY).map(named);
        const onto = under.find((each) => each && each.dataset.id !== held.id)?.dataset.id ?? "";
        send({ kind: "drop", ...moved(event), onto });
      }
      held = null;
    });
  }
  root.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && light(null));
  root.addEventListener("focusin", (event) => light(event.target));

  root.addEventListener("click", (event) => {
    const button = event.target.closest("button");
    if (button && !button.hasAttribute("aria-disabled")) send({ kind: "press", id: button.dataset.id });
  });
  for (const type of ["input", "change"]) {
    root.addEventListener(type, ({ target }) => {
      const sliding = target.type === "range";
      if (sliding === (type === "input")) send({ kind: "set", id: target.dataset.id, value: target.value, sliding });
    });
  }

  root.addEventListener("keydown", (event) => {
    if (event.target.type === "text") return;
    const element = event.target.closest("svg [data-id]");
    const id = element?.dataset.id;
    const command = event.ctrlKey || event.metaKey ? event.key.toLowerCase() : "";
    if (command === "z" || command === "y") send({ kind: "press", id: command === "y" || event.shiftKey ? "redo" : "undo" });
    else if (event.key === "Escape") send({ kind: "escape" });
    else if (!element) return;
    else if (event.key === "Enter" || event.key === " ") send({ kind: "press", id, ...middle(element) });
    else if (event.key === "Delete" || event.key === "Backspace") send({ kind: "delete", id });
    else if (event.key in ARROWS && element.dataset.drag) {
      const [[right, down], step] = [ARROWS[event.key], event.shiftKey ? 2 : 12];
      // The place is found when the gesture leaves, after earlier keys have moved the element.
      const place = () => ({ x: middle(element).x + step * right, y: middle(element).y + step * down });
      if (!(event.repeat && asked)) send({ kind: "drop", id, place });
    } else return;
    event.preventDefault();
  });

  model.on("change:scene", show);
  // ipywidgets marks its own views so when the kernel restarts, and the still then takes their place.
  model.on("comm_live_update", () => el.classList.add("jupyter-widgets-disconnected"));
  show();
  return () => {
    model.off("change:scene", show);
    clearTimeout(timer);
  };
}

export default { render };
