// The search box: the query with its parts marked, the chips that flip them, and the example photo.

import { ask, latest, picture } from "./api.js";
import { $, fill, h, icon, role, toast } from "./dom.js";
import { AFRESH, go, query, route } from "./route.js";
import { status } from "./status.js";

const input = $("query");
const reading = latest();
let [typing, sent] = [undefined, null];

/** Text that has not been sent stays in the box until another query is shown. */
export function showQuery() {
  if (route().q !== sent) input.value = sent = route().q;
  read();
}

async function read() {
  clearTimeout(typing);
  const signal = reading();
  // Flips and added exclusions belong to the query that was sent.
  const asked = input.value === sent ? query() : { q: input.value, without: [], flip: [] };
  const found = asked.q.trim() ? await ask("reading", asked, { signal }).catch(() => ({})) : {};
  if (!signal.aborted) show(asked, found);
}

function show(asked, { parts = [], chips = [], notes = [] }) {
  const focused = [...$("reading").children].indexOf(document.activeElement);
  fill($("marks"), parts.map((part) => (part.role ? h(`mark.${part.role}`, {}, part.text) : part.text)));
  fill(
    $("reading"),
    chips.length && h("span.label", {}, "Read as"),
    chips.map((each, number) => chip(asked, each, String(number))),
    notes.map((note) => h("span.label", {}, note)),
    route().like && example(),
  );
  $("reading").children[focused]?.focus();
  align();
}

/** A click turns the chip to the other side, or back. One that was added as a suggestion goes away. */
function chip({ q, without, flip }, { text, wanted, kind, added }, number) {
  const side = role({ wanted });
  const title = `${text}: ${side}. ${added ? "Remove it" : `Make it ${role({ wanted: !wanted })}`}.`;
  const toggled = flip.includes(number) ? flip.filter((each) => each !== number) : [...flip, number].sort();
  const change = added ? { without: without.filter((each) => each !== text), flip } : { without, flip: toggled };
  const symbols = [icon(side), ["date", "place"].includes(kind) && icon(kind)];
  const properties = { title, ariaLabel: title, onclick: () => go({ q, all: "", ...change }) };
  return h(`button.chip.${side}`, properties, symbols, h("span", {}, text), icon(added ? "close" : "flip"));
}

function example() {
  const properties = { ariaLabel: "Remove the example photo", onclick: () => go({ like: "", like_time: "" }) };
  const thumbnail = h("img", { src: picture(route().like, { time: route().like_time }), alt: "", onerror: () => thumbnail.remove() });
  return h("button.chip.example", properties, thumbnail, h("span", {}, "like this photo"), icon("close"));
}

function align() {
  $("marks").scrollLeft = input.scrollLeft;
}

/** What the box holds. A new text drops the flips and exclusions of the old one. */
function typed() {
  const q = input.value.trim();
  return q === route().q ? { all: "" } : { q, ...AFRESH };
}

async function searchLike(file) {
  try {
    if (file.size > status.max_upload) {
      throw new Error(`This file is past the limit of ${status.max_upload / 1e6} MB. Use a smaller copy.`);
    }
    const { id } = await ask("examples", {}, { method: "POST", body: file });
    go({ ...typed(), like: id, like_time: "", view: "" });
  } catch (error) {
    toast(error);
  }
}

input.addEventListener("input", () => {
  // Marks on text that has moved would be wrong until the new reading arrives.
  if (!input.value.startsWith($("marks").textContent)) fill($("marks"), []);
  reading();
  clearTimeout(typing);
  typing = setTimeout(read, 60);
});
for (const name of ["scroll", "blur"]) input.addEventListener(name, () => requestAnimationFrame(align));

$("search").onsubmit = (event) => {
  event.preventDefault();
  go(typed());
  if (matchMedia("(hover: none)").matches) input.blur(); // puts the phone's keyboard away
};

$("pick").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  if (target.files[0]) searchLike(target.files[0]);
  target.value = "";
};

const hasFiles = (event) => event.dataTransfer.types.includes("Files");
addEventListener("dragover", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  $("drop").hidden = false;
});
addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) $("drop").hidden = true;
});
addEventListener("drop", (event) => {
  if (!hasFiles(event)) return;
  event.preventDefault();
  $("drop").hidden = true;
  searchLike(event.dataTransfer.files[0]);
});
addEventListener("paste", ({ clipboardData }) => {
  if (clipboardData.files[0] && !clipboardData.types.includes("text/plain")) searchLike(clipboardData.files[0]);
});
