// The labelling page. It prefetches items and sends labels in the background.
import { onKey } from "./keys.js";
import { Outbox } from "./outbox.js";

// An answer this soon after an item appears was meant for the item before it.
const UNSEEN_MS = { key: 150, pointer: 350, unasked: 1000 };
const KEYS = { y: "yes", n: "no", s: "skip", f: "flag", u: "undo", k: "keep", c: "context", h: "help", "?": "help" };
const ANSWERS = ["yes", "no", "skip"];

const $ = (selector) => document.querySelector(selector);
const all = (selector) => document.querySelectorAll(selector);
const setup = JSON.parse($("#setup").textContent);

let receipt = null; // the server's last reply
let queue = setup.revise ? [{ ...setup.revise, recalled: true }] : []; // the first is on screen
let shown = null;
let shownAt = 0;
let hiddenAt = 0;
let awayFor = 0; // time spent away from the page since shownAt
let readyTimer = null;
let withContext = false;
const answered = new Set(); // tokens answered in any tab, which a stale reply may still list
const undoable = []; // each is [the item as it was, the action that makes it so again]

const outbox = new Outbox(setup, {
  change() {
    if (outbox.trouble === "gone") stop();
    showStatus();
  },
  labelElsewhere(label) {
    note(label);
    showItem(UNSEEN_MS.unasked);
  },
  reply(reply) {
    receipt = reply;
    for (const outcome of Object.values(reply.outcomes)) {
      if (outcome !== "saved") $(`[data-outcome="${outcome}"]`).hidden = false;
    }
    if (["removed", "failed"].includes(reply.stage)) stop();
    if (reply.stage === "closed") undoable.length = 0;
    const held = new Set(reply.items.map((item) => item.token));
    queue = queue.filter((item) => item.recalled || held.has(item.token));
    const known = new Set(queue.map((item) => item.token));
    queue.push(...reply.items.filter(({ token }) => !known.has(token) && !answered.has(token)));
    showItem(shown ? UNSEEN_MS.unasked : UNSEEN_MS.key);
  },
});

// Takes everything off the screen: no further label could count.
function stop() {
  queue = [];
  undoable.length = 0;
  showItem(UNSEEN_MS.key);
}

function note({ token, action }) {
  if (action === "undo") answered.delete(token);
  if (!ANSWERS.includes(action)) return;
  answered.add(token);
  queue = queue.filter((item) => item.token !== token);
}

function record(item, action, more = {}) {
  const label = { token: item.token, action, ...more };
  note(label);
  outbox.add(label);
  showItem(UNSEEN_MS.key);
  showStatus();
}

function answer(action) {
  if (!shown || !("ready" in $("#item").dataset)) return;
  undoable.push([{ ...shown, recalled: true, undone: action }, "undo"]);
  const milliseconds = performance.now() - shownAt - awayFor;
  record(shown, action, { revises: Boolean(shown.answer), milliseconds });
}

function undo() {
  const [item, action] = undoable.pop() ?? [];
  if (!item) return;
  queue = [item, ...queue.filter(({ token }) => token !== item.token)];
  record(item, action, action === "flag" ? { comment: item.comment } : {});
}

// Leaves an item that was opened for revision as it is.
function keep() {
  if (!shown?.answer) return;
  queue.shift();
  showItem(UNSEEN_MS.key);
  showStatus();
}

function flag() {
  if (!shown) return;
  const item = shown;
  $("#comment").value = item.comment;
  $('#flag [value="unflag"]').hidden = !item.flagged;
  $("#flag form").onsubmit = ({ submitter }) => {
    const action = submitter?.value ?? "flag";
    if (action === "cancel") return;
    undoable.push([{ ...item, recalled: true }, item.flagged ? "flag" : "unflag"]);
    item.flagged = action === "flag";
    item.comment = item.flagged ? $("#comment").value.trim() : "";
    record(item, action, { comment: item.comment });
  };
  $("#flag").showModal();
}

function act(action) {
  if (ANSWERS.includes(action)) answer(action);
  else if (action === "undo") undo();
  else if (action === "flag") flag();
  else if (action === "keep") keep();
  else if (action === "help") $("#help").showModal();
  else withContext = !withContext;
  showExtras();
}

function showItem(unseenFor) {
  const item = queue[0] ?? null;
  if (item !== shown) {
    shown = item;
    shownAt = hiddenAt = performance.now();
    awayFor = 0;
    $("#item").hidden = !item;
    $("#item").dataset.token = item?.token ?? "";
    delete $("#item").dataset.ready;
    clearTimeout(readyTimer);
    if (item) {
      readyTimer = setTimeout(() => ($("#item").dataset.ready = ""), unseenFor);
      if (item.prompt) $("#prompt").textContent = item.prompt;
      else showText(item);
      if ($("#item").getBoundingClientRect().top < 0) scrollTo(0, 0);
    }
  }
  showExtras();
}

function showText(item) {
  all("#item .arguments section").forEach((section, side) => {
    const pieces = item.arguments[side].map(([text, marked]) =>
      marked ? Object.assign(document.createElement("mark"), { textContent: text }) : text,
    );
    section.querySelector(".argument").replaceChildren(...pieces);
    section.querySelector(".event span").textContent = item.events[side];
  });
  $("#statement").textContent = item.statement;
  $("#context").textContent = item.context;
}

function showExtras() {
  const word = (answer) => setup.words[answer]?.toLowerCase() ?? answer;
  const remarks = [
    shown?.sense,
    shown?.answer && `Your answer so far: ${word(shown.answer)}`,
    shown?.undone && `You took back your ${word(shown.undone)}`,
    shown?.flagged && "Flagged",
  ];
  $("#remarks").textContent = remarks.filter(Boolean).join(" · ");
  $("#context").hidden = !(withContext && shown?.context);
  $('[data-action="context"]').ariaExpanded = !$("#context").hidden;
  $('[data-action="keep"]').hidden = !shown?.answer;
  const usable = { skip: shown, flag: shown, undo: undoable.length, context: shown?.context };
  for (const [action, yes] of Object.entries(usable)) $(`[data-action="${action}"]`).disabled = !yes;
}

function showStatus() {
  const waiting = outbox.waiting().length;
  const gone = outbox.trouble === "gone";
  const stuck = `${waiting} ${waiting === 1 ? "label" : "labels"} ${gone ? "not sent" : "waiting to be sent"}`;
  const allCount = !receipt?.not_counted && !$("[data-outcome]:not([hidden])");
  const stored = allCount ? "All labels saved" : "Saved, but not all count";
  $("#saved").textContent = !waiting ? stored : outbox.trouble ? stuck : "Saving…";
  $("#saved").className = `badge ${!waiting && allCount ? "success" : !waiting || outbox.trouble ? "warning" : ""}`;
  $("#saved").hidden = !waiting && (gone || (!receipt?.done && allCount) || !$('[data-outcome="unknown"]').hidden);
  $("#no-storage").hidden = !outbox.unstored.size;
  for (const notice of all("[data-trouble]")) notice.hidden = notice.dataset.trouble !== outbox.trouble;

  const settled = receipt && !waiting && !receipt.items.length;
  $("#pause").hidden = Boolean(shown) || gone;
  $(".tools a").hidden = gone || receipt?.stage === "removed";
  for (const text of all("[data-pause]")) {
    text.hidden = text.dataset.pause !== (settled ? receipt.stage : "loading");
  }
  $("#completion").hidden = !(settled && receipt.completion_code);
  $("#only-skipped").hidden = !(settled && receipt.only_skipped && ["labelling", "closed"].includes(receipt.stage));
  if (!receipt) return;
  $("#completion strong").textContent = receipt.completion_code;
  $("#not-counted").hidden = !receipt.not_counted;
  $("#not-counted strong").textContent = receipt.not_counted;
  const total = receipt.done + receipt.left;
  const done = receipt.done + receipt.items.filter(({ token }) => answered.has(token)).length;
  $("#count").hidden = !total;
  $("#count").textContent = `${done.toLocaleString("en")} of ${total.toLocaleString("en")} done`;
  Object.assign($("#progress"), { max: total || 1, value: done });
}

onKey((letter) => {
  if (!Object.hasOwn(KEYS, letter) || $("dialog[open]")) return false;
  act(KEYS[letter]);
  return true;
});
for (const button of all("[data-action]")) {
  button.addEventListener("click", (event) => {
    // A double tap may come as two single clicks, so check the time as well as the click count.
    const tooSoon = event.detail === 1 && performance.now() - shownAt < UNSEEN_MS.pointer;
    if (event.detail > 1 || (tooSoon && ANSWERS.includes(button.dataset.action))) return;
    act(button.dataset.action);
  });
}
document.addEventListener("visibilitychange", () => {
  if (document.hidden) hiddenAt = performance.now();
  else awayFor += performance.now() - hiddenAt;
});

history.replaceState(null, "", location.pathname); // a reload must not offer the revision again
for (const [, label] of outbox.waiting()) note(label);
showItem(UNSEEN_MS.key);
showStatus();
outbox.send();
