// The dialog in which a person acknowledges an alert, adds a note, or resets a line.

import { byId } from "./dom.js";
import { printable } from "./format.js";
import { Refusal, service } from "./service.js";

const dialog = byId("dialog");
const form = dialog.querySelector("form");
// Each opening is a task of its own, as its save may still be under way when the next is opened.
let shown;
const failedUnseen = [];

export function askToAcknowledge(alert, text, verb = "Acknowledge") {
  const title = `${verb}: ${printable(alert.line)}`;
  const save = (typed) => service.acknowledge(alert, typed);
  open({ verb, title, text, save, first: localStorage.getItem("name") ? form.why : form.by });
}

export function askToReset(line) {
  const text =
    "The line forgets its counts and starts again from its prior, and its alerts resolve. " +
    "Its history stays. This cannot be undone.";
  const save = (typed) => service.reset(line, typed);
  // The focus starts on Cancel, so that a second Enter does no harm.
  open({ verb: "Reset", title: `Reset ${printable(line)}`, text, save, first: byId("cancel") });
}

function open(task) {
  shown = task;
  byId("dialog-title").textContent = task.title;
  byId("dialog-text").textContent = task.text;
  form.reset();
  form.by.value = task.typed?.by ?? localStorage.getItem("name") ?? "";
  form.why.value = task.typed?.why ?? "";
  showProgress();
  dialog.showModal();
  task.first.focus();
}

function showProgress() {
  const { verb, problem = "", needsToken, isSaving, isStored } = shown;
  byId("dialog-problem").textContent = printable(problem);
  byId("token-field").hidden = !needsToken;
  byId("cancel").textContent = isSaving || isStored ? "Close" : "Cancel";
  const textContent = isSaving ? "Saving…" : verb;
  Object.assign(byId("confirm"), { textContent, hidden: isStored, disabled: isSaving || isStored });
}

function explain(error, { token }) {
  if (!(error instanceof Refusal)) {
    return "No answer from the service. Look at the alert history before you try again.";
  }
  if (error.status !== 401) return `The service refused: ${error.message}`;
  return token
    ? "That is not the service's token."
    : "This service needs its token (DEFECTWATCH_TOKEN). It is kept until this tab is closed.";
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const task = shown;
  task.typed = { by: form.by.value.trim(), why: form.why.value.trim(), token: form.token.value };
  localStorage.setItem("name", task.typed.by);
  Object.assign(task, { isSaving: true, problem: "" });
  showProgress();
  try {
    const { status, body } = await task.save(task.typed);
    Object.assign(task, { isStored: true, problem: status === 202 ? body.message : "" });
  } catch (error) {
    task.problem = explain(error, task.typed);
    task.needsToken ||= error.status === 401;
  }
  task.isSaving = false;
  if (task !== shown || !dialog.open) {
    if (!task.isStored) failedUnseen.push(task);
    return reopenFailed();
  }
  if (!task.problem) return dialog.close();
  showProgress();
  if (task.needsToken) form.token.select();
});

/** A save that failed after its dialog was closed comes back, with what was typed. */
function reopenFailed() {
  if (!dialog.open && failedUnseen.length) open(failedUnseen.shift());
}
dialog.addEventListener("close", reopenFailed);
byId("cancel").addEventListener("click", () => dialog.close());
