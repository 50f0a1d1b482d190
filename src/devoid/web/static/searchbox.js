// The search box: the query with its parts marked, the chips that flip them, and the example photo.

import { ask, latest, picture } from "./api.js";
import { $, fill, h, icon, toast } from "./dom.js";
import { go, route } from "./route.js";
import { status } from "./status.js";

const input = $("query");
const reading = latest();
let typing;

export function showQuery() {
  input.value = route().q;
  read();
}

async function read() {
  clearTimeout(typing);
  const [q, signal] = [input.value, reading()];
  const { parts, notes } = q.trim() ? await ask("reading", { q }, { signal }).catch(() => ({})) : {};
  if (!signal.aborted) show(q, parts ?? [], notes ?? []);
}

function show(q, parts, notes) {
  const chips = parts.filter((part) => part.role && part.role !== "cue").map((part) => chip(q, part));
  const focused = [...$("reading").children].indexOf(document.activeElement);
  fill($("marks"), parts.map((part) => (part.role ? h(`mark.${part.role}`, {}, part.text) : part.text)));
  fill($("reading"), chips.length && h("span.label", {}, "Read as"), chips, notes.map((note) => h("span.label", {}, note)), route().like && example());
  $("reading").children[focused]?.focus();
  align();
}

function chip(q, { text, role, start, end }) {
  const title = `${text}: ${role}. Make it ${role === "wanted" ? "unwanted" : "wanted"}.`;
  const onclick = () => ask("flip", { q, start, end }).then(({ text }) => go({ q: text, all: "" }), toast);
  return h(`button.chip.${role}`, { title, ariaLabel: title, onclick }, icon(role), h("span", {}, text), icon("flip"));
}

function example() {
  const properties = { ariaLabel: "Remove the example photo", onclick: () => go({ like: "" }) };
  const thumbnail = h("img", { src: picture(route().like), alt: "", onerror: () => thumbnail.remove() });
  return h("button.chip.example", properties, thumbnail, h("span", {}, "like this photo"), icon("close"));
}

function align() {
  $("marks").scrollLeft = input.scrollLeft;
}

async function searchLike(file) {
  try {
    if (file.size > status.max_upload) {
      throw new Error(`This file is past the limit of ${status.max_upload / 1e6} MB. Use a smaller copy.`);
    }
    const { id } = await ask("examples", {}, { method: "POST", body: file });
    go({ q: input.value.trim(), like: id, view: "" });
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
  go({ q: input.value.trim(), all: "" });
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
