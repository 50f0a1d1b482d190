// What the index holds, and the progress of indexing.

import { ask } from "./api.js";
import { $, button, counted, fill, h, icon, number, say, sentence } from "./dom.js";

export const status = { phase: "preparing", done: 0, updates: 0 };
export const indexing = () => ["preparing", "downloading", "indexing"].includes(status.phase);
export const rescan = () => watch("index", { method: "POST" });
export const complete = () => watch("index", { method: "POST" }, { regions: true });
const bar = h("progress", { ariaLabel: "Indexing" });
let [timer, asked] = [undefined, false];

/** Ask for the status, and keep asking while it changes. Each answer fires "status" on the window. */
export async function watch(path = "status", options = {}, parameters = {}) {
  asked ||= path === "index";
  const wasBusy = indexing() || path === "index";
  Object.assign(status, await ask(path, parameters, options).catch(({ message }) => ({ phase: "lost", error: message })));
  if (wasBusy && !indexing()) {
    if (status.changes && asked) say(status.changes);
    status.updates += status.changes !== "Nothing has changed";
  }
  clearTimeout(timer);
  if (indexing()) timer = setTimeout(watch, status.phase === "preparing" ? 300 : 1000);
  show();
  dispatchEvent(new Event("status"));
}

function show() {
  const { folder, indexed = 0, skipped = [], skipped_count: unusable } = status;
  const held = counted(indexed, "file");
  fill($("folder"), folder);
  fill($("held"), status.phase === "ready" && number(indexed));
  fill(
    $("report"),
    h("b", {}, indexing() ? "Indexing is under way." : `${held} indexed.`),
    unusable && ` ${number(unusable)} skipped${unusable > skipped.length ? `, of which these are the first ${skipped.length}` : ""}:`,
  );
  fill($("skipped"), skipped.map(({ name, cause }) => h("li", {}, h("b", {}, name), cause)));
  fill($("left-out"), status.left_out);
  $("rescan").disabled = indexing();
  fill($("notices"), notices());
}

function notices() {
  const { phase, error, away, calibrated, indexed, done } = status;
  const notice = (kind, title, text, action) =>
    h(`div.notice.${kind}`, {}, icon("alert"), h("p", {}, h("b", {}, title), " ", text), action);
  const some = indexed + (phase === "downloading" ? 0 : done) > 0; // or the same is said in place of the results
  return [
    phase === "indexing" && progress(),
    phase === "downloading" && download(),
    phase === "ready" && status.left_out && h("p.left-out", {}, status.left_out),
    phase === "failed" && some && notice("bad", "Indexing stopped.", sentence(error), button("Try again", rescan)),
    phase === "lost" && notice("bad", "", sentence(error)),
    away && some && notice("", "The folder is away.", "Search works from the index, but photos cannot be shown."),
    calibrated === false &&
      notice("", "These models are uncalibrated.", "Photos are ranked, with no probabilities and no cut-off. See devoid calibrate."),
  ];
}

function download() {
  const { done, total } = status;
  const megabytes = (bytes) => number(Math.round(bytes / 1e6));
  return h(
    "div.notice.progress",
    { ariaLive: "off" },
    h("p", {}, h("b", {}, `Downloading the models: ${megabytes(done)} of ${megabytes(total)} MB.`), " This happens once."),
    Object.assign(bar, { max: total, value: done }),
  );
}

function progress() {
  const { done, total, seconds_left: seconds } = status;
  const [minutes, hours] = [Math.round(seconds / 60), Math.round(seconds / 3600)];
  const left = minutes < 1 ? "under a minute" : `about ${hours < 2 ? counted(minutes, "minute") : `${hours} hours`}`;
  return h(
    "div.notice.progress",
    { ariaLive: "off" },
    h("p", {}, h("b", {}, `Indexing ${number(done)} of ${number(total)}.`), " You can search what is done."),
    Object.assign(bar, { max: total, value: done }),
    seconds !== null && h("span", {}, `${left} left`),
  );
}

$("rescan").onclick = rescan;
