import { $, fill, h, say } from "./dom.js";
import "./filter.js";
import { neighbour } from "./grid.js";
import { busy, isEmpty, load, search } from "./results.js";
import { AFRESH, follow, go, link, route } from "./route.js";
import { showQuery } from "./searchbox.js";
import { indexing, status, watch } from "./status.js";
import "./suggestions.js";
import { showViewer } from "./viewer.js";

const EXAMPLES = [
  ["a street with no ", "cars"],
  ["a beach without ", "people"],
  ["an animal that is not ", "a dog"],
  ["a person not wearing ", "a hat"],
];
const PAUSE = 3000; // the fewest milliseconds between refreshes while indexing goes on
let [listed, indexed, restUntil] = [null, "", 0];

const progress = () => `${indexing() ? status.done : status.updates} ${status.indexed} ${status.error}`;

async function render() {
  const { open, ...asked } = route();
  if (JSON.stringify(listed) !== JSON.stringify(asked)) {
    const inPlace = JSON.stringify({ ...listed, all: asked.all }) === JSON.stringify(asked);
    [listed, indexed] = [asked, progress()];
    $("newer").hidden = true;
    showControls(asked);
    showQuery();
    if (!open) showViewer();
    await timed(() => search(inPlace));
  }
  showViewer();
}

/** Refreshing takes the processor from indexing, so a slow list is refreshed less often. */
async function timed(loader) {
  const began = Date.now();
  await loader();
  restUntil = Date.now() + Math.max(PAUSE, 5 * (Date.now() - began));
  $("welcome").hidden = !$("toolbar").hidden || isEmpty();
}

function showControls({ q, like, view, compare }) {
  const shown = (q && view) || "photos";
  document.title = q ? `${q} · devoid` : "devoid";
  $("toolbar").hidden = !q && !like;
  $("welcome").hidden ||= !$("toolbar").hidden;
  for (const choice of $("views").children) {
    choice.ariaPressed = choice.dataset.view === shown;
    choice.disabled = !q && choice.dataset.view !== "photos";
  }
  $("comparing").hidden = !q || shown !== "photos";
  $("compare").checked = Boolean(compare);
}

/** Take in newly indexed photos, but never move the tiles that someone is looking through. */
async function refresh() {
  if (listed === null || indexed === progress() || busy() || status.phase === "lost") return;
  const reading = scrollY > 100 || $("viewer").open || document.activeElement.matches(".tile:focus-visible, .filter .tile");
  $("newer").hidden = isEmpty() || !reading;
  if (isEmpty() || !(reading || (indexing() && Date.now() < restUntil))) await takeIn();
}

async function takeIn() {
  indexed = progress();
  $("newer").hidden = true;
  await timed(load);
}

function onKey(event) {
  const { key, target } = event;
  if ($("viewer").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const menu = document.querySelector(".menu[open]");
  let to = null;
  if (key === "Escape" && menu) {
    menu.open = false;
    to = menu.firstElementChild;
  } else if (target === $("query")) {
    to = key === "ArrowDown" && document.querySelector(".logic .tile");
  } else if (key === "/") {
    to = $("query");
    to.select();
  } else if (key.startsWith("Arrow") && target.matches(".tile")) {
    to = neighbour(target, key) ?? (key === "ArrowUp" && $("query"));
  }
  if (!to) return;
  event.preventDefault();
  to.focus();
}

fill(
  $("examples"),
  EXAMPLES.map(([start, unwanted]) => {
    const changes = { q: start + unwanted, view: "", ...AFRESH };
    return h("a.button", { href: link(changes), onclick: follow(changes) }, h("span", {}, start, h("em", {}, unwanted)));
  }),
);
$("home").onclick = follow({ q: "", like: "", view: "", compare: "", like_time: "", ...AFRESH });
$("newer").onclick = takeIn;
$("compare").onchange = ({ target }) => go({ compare: target.checked && 1 });
for (const choice of $("views").children) {
  const { view } = choice.dataset;
  choice.onclick = () => {
    if (view !== "photos" && route().like) say("The example photo is set aside: only Photos can use one.");
    go(view === "photos" ? { view: "" } : { view, like: "", like_time: "", all: "" });
  };
}
addEventListener("click", ({ target }) => {
  for (const menu of document.querySelectorAll(".menu[open]")) menu.open = menu.contains(target) || !target.isConnected;
});
addEventListener("keydown", onKey);
addEventListener("popstate", render);
addEventListener("status", refresh);
setInterval(refresh, 1000);

if (!route().q) $("query").focus();
await watch();
render();
