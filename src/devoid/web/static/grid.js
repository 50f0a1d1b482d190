// Rows of whole pictures. Cropping them to squares could hide the very thing that is unwanted.

import { picture } from "./api.js";
import { clock, counted, h, icon, named, percent, place, role } from "./dom.js";
import { follow, link } from "./route.js";

const tiles = new WeakMap(); // of each grid, by key

/** Show these items, and keep the tiles that are there already with the same score. A line goes before `parted`. */
export function arrange(grid, items, parted) {
  const old = tiles.get(grid) ?? new Map();
  const version = ({ score, changed, answered }) => `${score?.toFixed(3)} ${changed} ${answered}`;
  const kept = (item) => old.get(item.key)?.version === version(item) && old.get(item.key);
  const now = new Map();
  for (const item of items) {
    if (item === parted) now.set("line", old.get("line") ?? h("h2.line", {}, "These do not match"));
    now.set(item.key, kept(item) || Object.assign(tile(item), { version: version(item) }));
  }
  for (const [key, element] of old) if (now.get(key) !== element) element.remove();
  let next = grid.firstChild;
  for (const element of now.values()) {
    if (element === next) next = next.nextSibling;
    else grid.insertBefore(element, next);
  }
  tiles.set(grid, now);
}

/** A square around an object's box, or the whole photo. */
function shown({ boxes: [box], width, height, view }) {
  if (!box || view !== "objects") return [0, 0, width, height];
  const [x0, y0, x1, y1] = box.xyxy;
  const side = Math.max(1.2 * (x1 - x0), 1.2 * (y1 - y0), 64);
  const span = (start, end, full) => {
    const length = Math.min(full, side);
    const first = Math.min(Math.max((start + end - length) / 2, 0), full - length);
    return [Math.round(first), Math.round(first + length)];
  };
  const [[left, right], [top, bottom]] = [span(x0, x1, width), span(y0, y1, height)];
  return [left, top, right, bottom];
}

function tile(item) {
  const { id, key, name, time, reasons, boxes: [box] } = item;
  const view = shown(item);
  const image = h("img", { loading: "lazy", decoding: "async", alt: name, draggable: false });
  const frame = h("div.picture", {}, image, box && place(h(`div.box.${role(box)}`), box.xyxy, view));
  const element = h(
    "a.tile",
    { href: link({ open: key }), onclick: follow({ open: key }), title: [name, item.taken?.slice(0, 10), item.place].filter(Boolean).join(" · ") },
    h("div.mount", {}, frame, time !== null && h("span.time", {}, icon("play"), clock(time)), badge(item)),
    reasons.length && h("div.reasons", {}, reasons.map(reason)),
    item.view === "filter" && h("div.settle", {}, choice(key, "Keep", true), choice(key, "Drop", false)),
  );
  image.onload = () => frame.classList.add("loaded");
  image.onerror = () => frame.replaceWith(h("div.missing", {}, icon("alert"), h("span", {}, name)));
  image.src = picture(id, { time, crop: item.view === "objects" && view, changed: item.changed });
  element.dataset.key = key;
  element.style.setProperty("--shape", (view[2] - view[0]) / (view[3] - view[1]));
  return element;
}

function badge({ changed, answered, copies }) {
  const text = changed ? "Changed" : answered ? "Your answer" : copies.length && counted(copies.length + 1, "file");
  return text && h("span.time.badge", {}, text);
}

function choice(key, label, keep) {
  const onclick = (event) => {
    event.preventDefault();
    event.stopPropagation();
    dispatchEvent(new CustomEvent("settle", { detail: { key, keep } }));
  };
  return h(`span.button.${role({ wanted: keep })}`, { role: "button", onclick }, label);
}

function reason(each) {
  const against = each.wanted !== each.probability > 0.5;
  const kind = `span.${role(each)}.${against ? "against" : ""}`;
  const symbol = icon(each.wanted && against ? "close" : role(each));
  return h(kind, {}, symbol, h("span", {}, named(each)), h("b", {}, percent(each.probability)));
}

/** The tile that an arrow key leads to, by where the tiles lie. At a column's edge it crosses to the next. */
export function neighbour(from, key) {
  const own = [...from.parentElement.querySelectorAll(".tile")];
  const forward = ["ArrowRight", "ArrowDown"].includes(key);
  const ahead = forward ? own.slice(own.indexOf(from) + 1) : own.slice(0, own.indexOf(from)).reverse();
  const nearest = (tiles, distance) => tiles.reduce((best, each) => (best && distance(best) <= distance(each) ? best : each), null);
  if (key === "ArrowUp" || key === "ArrowDown") {
    const row = ahead.find((each) => each.offsetTop !== from.offsetTop)?.offsetTop;
    const across = (to) => Math.abs(2 * (to.offsetLeft - from.offsetLeft) + to.offsetWidth - from.offsetWidth);
    return nearest(ahead.filter((each) => each.offsetTop === row), across);
  }
  if (ahead[0]?.offsetTop === from.offsetTop) return ahead[0];
  const beside = from.closest("section")[forward ? "nextElementSibling" : "previousElementSibling"];
  const away = (to) => 10 * Math.abs(to.offsetTop - from.offsetTop) + Math.abs(to.offsetLeft - from.offsetLeft);
  return nearest([...(beside?.querySelectorAll(".tile") ?? [])], away) ?? ahead[0];
}
