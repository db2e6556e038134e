// The dialog in which a person acknowledges alerts or resets a line.

import { byId } from "./dom.js";
import { printable } from "./format.js";
import { Refusal, service } from "./service.js";

const dialog = byId("dialog");
const form = dialog.querySelector("form");
let act;

export function askToAcknowledge(alerts, text) {
  const left = [...alerts];
  open("Acknowledge", printable(alerts[0].line), text, async (who) => {
    let answer;
    // Taken off one by one, so that a second try does not repeat any.
    for (; left.length; left.shift()) {
      answer = await service.acknowledge(left[0], who).catch((error) => {
        if (error.status !== 404) throw error; // else it is no longer open, which is as good
      });
    }
    return answer;
  });
}

export function askToReset(line) {
  const text =
    "The line forgets its counts and starts again from its prior, and its alerts resolve. " +
    "Its history stays. This cannot be undone.";
  open("Reset", printable(line), text, (who) => service.reset(line, who));
}

function open(verb, name, text, action) {
  act = action;
  byId("dialog-title").textContent = `${verb} ${name}`;
  byId("dialog-text").textContent = text;
  byId("dialog-problem").textContent = "";
  byId("token-field").hidden = true;
  byId("cancel").textContent = "Cancel";
  Object.assign(byId("confirm"), { textContent: verb, hidden: false });
  form.reset();
  form.by.value = localStorage.getItem("name") ?? "";
  dialog.showModal();
}

function explain(error) {
  if (!(error instanceof Refusal)) {
    return "No answer from the service. Look at the alert history before you try again.";
  }
  if (error.status !== 401) return `The service refused: ${error.message}`;
  const wasAsked = !byId("token-field").hidden;
  byId("token-field").hidden = false;
  form.token.select();
  return wasAsked
    ? "That is not the service's token."
    : "This service needs its token (DEFECTWATCH_TOKEN). It is kept until this tab is closed.";
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  localStorage.setItem("name", form.by.value);
  if (form.token.value) service.keepToken(form.token.value.trim());
  byId("confirm").disabled = true;
  try {
    const answer = await act({ by: form.by.value, why: form.why.value });
    if (answer?.status !== 202) return dialog.close();
    byId("dialog-problem").textContent = printable(answer.body.message);
    byId("confirm").hidden = true;
    byId("cancel").textContent = "Close";
  } catch (error) {
    byId("dialog-problem").textContent = explain(error);
  } finally {
    byId("confirm").disabled = false;
  }
});
byId("cancel").addEventListener("click", () => dialog.close());
