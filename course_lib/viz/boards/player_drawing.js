// The player's pictures and words, as functions of a run (see player_recording.py) and a view of it.
// A view has the times `from` and `to`, and the ranks from `top` up to, but without, `bottom`.

const [WIDTH, LEFT, TOP, MOST_DRAWN] = [900, 46, 36, 2500];

class Markup extends String {}
const written = (value) => (typeof value === "number" ? String(+value.toFixed(2)) : value);
const escaped = (text) => String(text).replace(/[&<>"]/g, (letter) => `&#${letter.charCodeAt(0)};`);

// An element. Whatever is not made here is text.
export function tag(name, attributes, ...content) {
  const pairs = Object.entries(attributes).filter(([, value]) => value !== false);
  const parts = content.flat(Infinity).filter((part) => part || part === 0);
  const inside = parts.map((part) => (part instanceof Markup ? part : escaped(part))).join("");
  return new Markup(`<${name}${pairs.map(([k, v]) => ` ${k}="${escaped(written(v))}"`).join("")}>${inside}</${name}>`);
}

const text = (x, y, words, kind = "") => tag("text", { x, y, class: kind }, words);
const rect = (x, y, width, height, kind) => tag("rect", { x, y, width: Math.max(0, width), height, class: kind });
const line = (...points) => `M${points.map(written).join(" ")}`;
const path = (pieces, kind, more) => pieces.length > 0 && tag("path", { d: pieces.join(""), class: kind, ...more });
const colour = (rank) => `c${rank % 8}`;
const number = (value) => value.toLocaleString("en", { maximumSignificantDigits: value < 1000 ? 4 : 7 });

function head(x0, y0, x1, y1, size) {
  const [length, dx, dy] = [Math.hypot(x1 - x0, y1 - y0) / size || 1, x0 - x1, y0 - y1];
  const [a, b] = [dx / length, dy / length];
  return `${line(x1, y1, x1 + a - 0.4 * b, y1 + b + 0.4 * a, x1 + a + 0.4 * b, y1 + b - 0.4 * a)}Z`;
}

const unit = (seconds) => (seconds >= 1 ? ["s", 1] : seconds >= 1e-3 ? ["ms", 1e-3] : ["µs", 1e-6]);
const rounds = (count) => `${number(count)} round${count === 1 ? "" : "s"}`;
const duration = (run, t) => (run.clock ? `${number(t / unit(t)[1])} ${unit(t)[0]}` : rounds(t));

// Rounding must not decide whether something has happened.
export const reached = (run, moment, time) => moment <= time + 1e-9 * run.end;

// The whole run, with room after a fault for the ranks that wait for ever.
export function whole(run) {
  const length = run.end - run.begin || (run.clock ? 1e-6 : 1);
  return { from: run.begin, to: run.begin + length * (run.stuck ? 1.3 : 1.02), top: 0, bottom: run.ranks };
}

export function layout(run, view) {
  const cell = run.panel?.columns > 1 ? Math.min(run.panel.striped ? 44 : 36, 360 / run.panel.columns) : 190;
  const right = WIDTH - 14 - (run.panel ? Math.max(190, cell * run.panel.columns) : run.stuck ? 160 : 0);
  const tall = Math.min(320, 38 * run.ranks);
  const lane = tall / (view.bottom - view.top);
  const scale = (right - LEFT - 6) / (view.to - view.from);
  return {
    right, lane, cell, tall, scale,
    x: (time) => LEFT + 6 + (time - view.from) * scale,
    y: (rank) => TOP + (rank + 0.5 - view.top) * lane,
    time: (x) => view.from + (x - LEFT - 6) / scale,
    rank: (y) => view.top + (y - TOP) / lane,
    sees: (rank) => rank + 1 > view.top && rank < view.bottom,
  };
}

// The places, among the run's messages, of those that may cross the view.
export function inView(run, view) {
  return [...run.messages.keys()].filter((i) => {
    const [source, dest, , start, end] = run.messages[i];
    const across = Math.max(source, dest) + 1 > view.top && Math.min(source, dest) < view.bottom;
    const ends = [source, dest].some((rank) => rank + 1 > view.top && rank < view.bottom);
    return end >= view.from && start <= view.to && (run.ranks > 32 ? ends : across);
  });
}

// An even sample, which does not fall in step with a run's own pattern.
export const thinned = (list) => list.filter((_, i) => (i * 0.618034) % 1 < MOST_DRAWN / list.length);

const canvas = (at, ...content) => tag("svg", { viewBox: `0 0 ${WIDTH} ${TOP + at.tall + 4}`, width: WIDTH }, content);

function clipped(at, ...content) {
  const [width, height] = [at.right - LEFT, at.tall];
  return tag("svg", { x: LEFT, y: TOP, width, height, viewBox: `${LEFT} ${TOP} ${width} ${height}` }, content);
}

function ticks(low, high, most, least = 0) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = Math.max(least, power * [1, 2, 5, 10].find((factor) => (high - low) / (factor * power) <= most * 1.001));
  const first = Math.ceil(low / step - 1e-6);
  return Array.from({ length: Math.max(0, Math.floor(high / step + 1e-6) - first + 1) }, (_, i) => (first + i) * step || 0);
}

function boxes(at, spans, kind) {
  const [half, inside] = [at.lane < 5 ? at.lane / 2 : Math.min(13, 0.36 * at.lane), (time) => Math.min(Math.max(at.x(time), LEFT - 2), at.right + 2)];
  const seen = spans.map(([rank, name, start, end]) => [at.y(rank), name, inside(start), inside(end)]);
  const outline = ([y, , a, b]) => `${line(a, y - half, b, y - half, b, y + half, a, y + half)}Z`;
  const named = ([y, name, a, b]) => at.lane >= 18 && b - a > 6 * name.length + 8 && text(a + 4, y - (half > 11 ? 6.5 : 0), name, "small after");
  return [path(seen.map(outline), at.lane < 5 ? `${kind} thin` : kind), seen.map(named)];
}

// All that stays the same while the run plays.
export function lanes(run, view, drawn) {
  const at = layout(run, view);
  const [name, size] = run.round ? ["rounds", run.round] : unit(view.to);
  const marks = ticks(view.from / size, Math.min(view.to, run.end) / size + 1e-9, run.round ? 16 : 8, run.round ? 1 : 0);
  const times = run.end ? marks : [0];
  const ranks = ticks(view.top - 0.4, view.bottom - 0.6, 20, 1);
  const ruled = at.lane >= 5 ? ticks(view.top - 0.5, view.bottom - 0.5, 1e4, 1) : ranks;
  const spans = thinned(run.activities.filter(([rank, , a, b]) => at.sees(rank) && b >= view.from && a <= view.to));
  const stuck = (run.stuck ?? []).filter(([rank]) => at.sees(rank));
  const few = drawn.length <= 600 && at.lane >= 5;
  const arrows = [0, 1, 2, 3, 4, 5, 6, 7].map((shade) => {
    const own = drawn.map((i) => run.messages[i]).filter(([source]) => source % 8 === shade);
    const ends = own.map(([source, dest, , start, end]) => [at.x(start), at.y(source), at.x(end), at.y(dest)]);
    const queue = ([source, , , start, , , sent]) => line(at.x(Math.max(sent, view.from)), at.y(source), at.x(start), at.y(source));
    return tag("g", { class: colour(shade) },
      few && path(own.filter((m) => m[3] > Math.max(m[6], view.from)).map(queue), "queued"),
      path(ends.map((each) => line(...each)), "", { "stroke-width": drawn.length <= 130 ? 1.7 : few ? 1 : 0.6 }),
      few && path(ends.map((each) => head(...each, at.lane > 14 ? 10 : 6)), "solid"));
  });
  const ticked = run.finish.filter(([rank]) => at.lane >= 5 && at.sees(rank));
  const digits = { maximumSignificantDigits: 9 };
  return canvas(at,
    text((LEFT + at.right) / 2, 8, run.round ? name : `${run.clock} time (${name})`, "soft"),
    text(LEFT - 8, TOP - 10, "rank", "soft before"),
    times.map((mark) => text(at.x(mark * size), TOP - 10, mark.toLocaleString("en", digits))),
    ranks.map((rank) => text(LEFT - 8, at.y(rank), rank, "before")),
    clipped(at,
      path(times.map((mark) => line(at.x(mark * size), TOP, at.x(mark * size), TOP + at.tall)), "rule", { "stroke-width": 0.5 }),
      path(ruled.map((rank) => line(LEFT, at.y(rank), at.right, at.y(rank))), "rule"),
      boxes(at, spans.filter((span) => span[1] !== "compute"), "box"),
      boxes(at, spans.filter((span) => span[1] === "compute"), "computing"),
      boxes(at, stuck.map(([rank, since, call]) => [rank, `waits in ${call}`, since, Infinity]), "stuck"),
      path(ticked.map(([r, time]) => line(at.x(time), at.y(r) - 0.2 * at.lane, at.x(time), at.y(r) + 0.2 * at.lane)), ""),
      arrows));
}

// What each rank holds. A sum has a stripe for each rank that is in it.
function panel(run, at, time, latest) {
  const { heading, columns, numbered, striped, held } = run.panel;
  const [left, width, height] = [at.right + 12, at.cell - 3, Math.min(32, at.lane - 3)];
  const slots = [...Array(columns).keys()];
  const rows = held.map((states, rank) => {
    const [since, cells] = states.findLast(([moment]) => reached(run, moment, time)) ?? states[0];
    const [top, roomy] = [at.y(rank) - height / 2, height >= 24];
    const drawn = cells.map(([column, label, ranks, fresh]) => {
      const [x, stripe] = [left + column * at.cell, (roomy ? width : width / 2) / run.ranks];
      const stripes = (i) => rect(x + i * stripe, top + (roomy ? height / 2 : 0), stripe, roomy ? height / 2 : height, `solid ${colour(i)}`);
      const words = label.length > (roomy ? width : width / 2) / 4.8 ? `${ranks.length} ranks` : label;
      return [
        striped ? ranks.map(stripes) : rect(x, top, width, height, `solid ${colour(ranks[0])}`),
        striped
          ? text(x + width * (roomy ? 0.5 : 0.75), top + height / (roomy ? 4 : 2), words, "small")
          : text(x + width / 2, at.y(rank), label, `on ${colour(ranks[0])}`),
        fresh && reached(run, latest, since) && rect(x, top, width, height, "fresh"),
      ];
    });
    return at.sees(rank) && tag("g", { class: "held" }, slots.map((j) => rect(left + j * at.cell, top, width, height, "box")), drawn);
  });
  const numbers = numbered && slots.map((j) => text(left + j * at.cell + width / 2, TOP - 10, `block ${j}`, "small soft"));
  return [text(left, numbered ? 8 : TOP - 10, heading, "soft after"), numbers, rows];
}

// The wait graph so far: an arc from each rank that is stuck to a rank that it waits for.
function waits(run, at, time) {
  const [left, closed] = [at.right + 16, reached(run, run.opens, time)];
  const inside = (rank) => Math.min(Math.max(at.y(rank), TOP - 2), TOP + at.tall + 4);
  const seen = run.waits.filter(([a, b, since]) => reached(run, since, time) && (at.sees(a) || at.sees(b)));
  const arcs = (cyclic) => {
    const own = seen.filter((wait) => Boolean(wait[3] && closed) === cyclic).slice(0, MOST_DRAWN);
    const curves = own.map(([a, b]) => {
      const apart = Math.min(4, at.lane / 5); // leave below the middle of a lane, and arrive above it
      const [from, to] = [inside(a) + apart, inside(b) - apart];
      const far = left + 34 + (a > b ? 24 : 0) + (125 * Math.abs(from - to)) / Math.max(at.tall, 150);
      return [`${line(left + 5, from)}C${[far, from, far, to, left + 10, to].map(written)}`, head(far, to, left + 3, to, 9)];
    });
    const heads = at.lane >= 5 && path(curves.map((each) => each[1]), "solid");
    return tag("g", { class: cyclic ? "cycle" : "wait" }, path(curves.map((each) => each[0]), ""), heads);
  };
  const dot = (rank) => rect(left - 6, at.y(rank) - 4, 8, 8, `solid ${colour(rank)}`);
  const gone = run.finish.filter(([rank, moment]) => at.sees(rank) && reached(run, moment, time));
  const cycle = closed && run.waits[0]?.[3];
  return [
    text(left - 6, TOP - 10, cycle ? "waits for: a cycle" : "waits for", cycle ? "alert after" : "soft after"),
    at.lane >= 10 && [...Array(run.ranks).keys()].filter(at.sees).map(dot),
    at.lane >= 10 && gone.map(([rank]) => text(at.right - 4, at.y(rank) - 7, "returned", "small soft before")),
    arcs(false), arcs(true),
  ];
}

// What changes as the run plays. A veil lies over all that is still to come.
export function moment(run, view, time, latest, message) {
  const at = layout(run, view);
  const x = Math.min(Math.max(at.x(time), LEFT - 9), at.right + 9);
  const over = reached(run, run.end, time);
  const ends = message && [at.x(message[3]), at.y(message[0]), at.x(message[4]), at.y(message[1])];
  const failed = (run.failed ?? []).filter(([, when]) => reached(run, when, time));
  return canvas(at,
    clipped(at,
      !over && rect(x + 1, TOP, at.right + 9 - x, at.tall, "veil"),
      path([line(x, TOP, x, TOP + at.tall)], "cursor"),
      ends && tag("g", { class: "selected" },
        path([line(...ends)], "halo"),
        path([line(at.x(Math.max(message[6], view.from - 1 / at.scale)), ends[1], ends[0], ends[1])], "queued"),
        path([line(...ends)], "", { "stroke-width": 3 }),
        path([head(...ends, 14)], "solid")),
      failed.map(([rank, when]) => text(at.x(when) + (run.end ? -4 : 6), Math.max(TOP + 7, at.y(rank) - 8), `✗ rank ${rank}`, `alert ${run.end ? "before" : "after"}`))),
    run.panel && panel(run, at, time, latest),
    run.stuck && waits(run, at, time));
}

export function clock(run, time) {
  const [done, all] = [time / run.round, Math.round(run.end / run.round)];
  const round = done < 1e-6 ? "the start" : `${Math.abs(done - Math.round(done)) < 1e-6 ? "after" : "in"} round ${number(Math.ceil(done - 1e-6))} of ${number(all)}`;
  return [run.round && round, run.clock && `${duration(run, time)} ${run.clock}`].filter(Boolean).join(", ");
}

export function story(run, [source, dest, size, start, end, label, sent, asked, place]) {
  const leaving = reached(run, start, sent) ? "It left at once." : `It waited ${duration(run, start - sent)} to leave, for its receive or a free port.`;
  const arriving = asked === null ? "It was never received."
    : reached(run, end, asked) ? `It lay for ${duration(run, Math.max(0, asked - end))} until its receive was called.`
    : `Its receive waited ${duration(run, end - asked)}.`;
  const times = run.clock === "measured" ? `It was received ${duration(run, end - start)} after its send was called.` : `${leaving} It took ${duration(run, end - start)}.`;
  return `Rank ${source} → rank ${dest}: ${size} (${label}). ${times} ${arriving}${run.lines[place] && `\nSent at ${run.lines[place]}`}`;
}
