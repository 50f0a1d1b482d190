// The filter's piles, in which one key settles a photo.

import { ask } from "./api.js";
import { $, button, counted, fill, h, number, toast } from "./dom.js";
import { fetchFile, save } from "./export.js";
import { current, load, remove } from "./results.js";
import { go, query, route } from "./route.js";
import { status } from "./status.js";

const PAUSE = 1200; // milliseconds after the last key, before the piles follow what was learned
const given = []; // of this visit, the latest last
let [turn, timer] = [Promise.resolve(), undefined];

const isOpen = () => current().asked.view === "filter";
const tileOf = (key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`);

/** Requests go one after another, so that an undo never overtakes its answer. */
function inTurn(request) {
  clearTimeout(timer);
  turn = turn.then(request).then(showAnswers).catch(toast);
  return turn.then(() => ($("undo").disabled = !given.length));
}

export function settle(key, keep) {
  const { items, asked } = current();
  const place = items.findIndex((item) => item.key === key);
  if (place < 0) return;
  const [parameters, next] = [{ ...query(), id: items[place].id, keep: String(keep) }, items[place + 1] ?? items[place - 1]];
  if (asked.pile !== (keep ? "keep" : "drop")) remove(key);
  if ($("viewer").open) go({ open: next?.key ?? "" }, { replace: true });
  else if (next) tileOf(next.key).focus();
  const stored = async () => {
    const answers = await ask("answers", parameters, { method: "POST" });
    given.push({ key, ids: answers.given });
    return answers;
  };
  inTurn(stored).then(() => {
    clearTimeout(timer);
    timer = setTimeout(reload, PAUSE);
  });
}

/** The tile in hand keeps the keys, or else the most doubtful one gets them. */
async function reload(key = document.activeElement.dataset?.key) {
  if (!isOpen() || $("viewer").open) return;
  await load();
  if (key) (tileOf(key) ?? document.querySelector(".tile"))?.focus();
}

async function undo() {
  let last;
  await inTurn(() => ask("answers", { id: (last = given.pop())?.ids }, { method: last ? "DELETE" : "GET" }));
  if (!last) return;
  await load();
  if ($("viewer").open) go({ open: last.key }, { replace: true });
  else tileOf(last.key)?.focus();
}

function showAnswers({ count, taught }) {
  const [summary, sheet] = $("answers").children;
  const reset = (concept) => inTurn(() => ask("taught", { concept }, { method: "DELETE" })).then(() => reload());
  const lesson = ({ concept, there, absent }) =>
    h("li", {}, h("span", {}, h("b", {}, concept), ` there in ${number(there)}, absent from ${number(absent)}`), button("Reset", () => reset(concept)));
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  const { q, without, flip } = query();
  const command = ["devoid filter", quoted(q), ...without.map((each) => `--not ${quoted(each)}`), quoted(status.path), "--copy-to clean"];
  fill(summary, counted(count, "answer"));
  fill(
    sheet,
    h("p", {}, taught.length ? "Your answers have taught:" : "Your answers outrank the models, and teach them."),
    h("ul", {}, taught.map(lesson)),
    count && button("Export the answers", () => fetchFile("answers.csv").then(save, toast)),
    !flip.length && [h("p", {}, "To copy the kept photos into a folder of their own:"), h("code", {}, command.join(" "))],
  );
}

function show({ detail: { isNew } }) {
  const { piles, asked } = current();
  $("sorting").hidden = $("settle").hidden = !isOpen();
  if (!isOpen()) return;
  const tab = ([pile, count]) =>
    h("button", { ariaPressed: pile === asked.pile, onclick: () => go({ pile }) }, h("span", {}, pile), h("b", {}, number(count)));
  fill($("piles"), Object.entries(piles).map(tab));
  if (!isNew) return;
  inTurn(() => ask("answers"));
  requestAnimationFrame(() => scrollY || $("viewer").open || document.querySelector(".tile")?.focus({ preventScroll: true }));
}

addEventListener("results", show);
addEventListener("settle", ({ detail: { key, keep } }) => settle(key, keep));
addEventListener("keydown", (event) => {
  if (!isOpen() || event.target === $("query") || event.altKey || event.repeat) return;
  const [letter, held] = [event.key.toLowerCase(), event.ctrlKey || event.metaKey];
  const key = $("viewer").open ? route().open : event.target.dataset?.key;
  if (letter === (held ? "z" : "u")) undo();
  else if (!held && key && ["k", "d"].includes(letter)) settle(key, letter === "k");
});
$("viewer").addEventListener("close", () => given.length && reload());
$("undo").onclick = undo;
for (const choice of $("settle").children) choice.onclick = () => settle(route().open, Boolean(choice.dataset.keep));
