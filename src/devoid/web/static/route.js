// The address holds the whole view, so that reloading, going back and reopening all restore it.

import { address } from "./api.js";

const NAMES = ["q", "like", "like_time", "view", "pile", "compare", "all", "open"];
const LISTS = ["without", "flip"];
/** What a new query starts from. */
export const AFRESH = { all: "", without: [], flip: [] };

export function route() {
  const parameters = new URLSearchParams(location.search);
  return Object.fromEntries([
    ...NAMES.map((name) => [name, parameters.get(name) ?? ""]),
    ...LISTS.map((name) => [name, parameters.getAll(name)]),
  ]);
}

/** The part of the view that says what is asked for. */
export function query() {
  const { q, without, flip } = route();
  return { q, without, flip };
}

export const link = (changes) => address("/", { ...route(), open: "", ...changes });

/** Note something in this entry of the history, for when it is reloaded or returned to. */
export const remember = (facts) => history.replaceState({ ...history.state, ...facts }, "");

export function go(changes, { replace = false } = {}) {
  const to = link(changes);
  const stays = Object.keys(changes).every((name) => ["open", "all"].includes(name));
  remember({ scrolled: scrollY });
  if (replace || to === `/${location.search}`) history.replaceState(history.state, "", to);
  else history.pushState({ ...(stays && history.state), fromList: Boolean(changes.open) }, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** A click handler for a link, which leaves "open in a new tab" to the browser. */
export const follow = (changes) => (event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(changes);
};
