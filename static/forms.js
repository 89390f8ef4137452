// Drops the second click of a double click, so that the reply to the first one is what is shown.
// The server does not rely on this: see annotation/pages/common/once.py.
const DOUBLE_CLICK_MS = 700;
let last = null;

document.addEventListener("submit", (event) => {
  if (event.defaultPrevented || event.target.getAttribute("method") !== "post") return;
  const repeat = last?.submitter === event.submitter && event.timeStamp - last.timeStamp < DOUBLE_CLICK_MS;
  if (repeat) event.preventDefault();
  else last = event;
});
