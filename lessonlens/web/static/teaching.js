// A teacher plays a learner on the example unit.

import { on, send, whileBusy } from "./page.js";

const learner = `trial-${crypto.randomUUID()}`;

on("submit", "#trial", (form) =>
  whileBusy(form, async () => {
    const { text, score } = form.elements;
    const step = { learner, condition: "trial", explain: true, item: JSON.parse(form.dataset.item), text: text.value };
    const next = await send("POST", "/api/teaching/steps", { ...step, recent_score: score.value || null });
    const { state, probabilities, words } = next.affect;
    const action = (next.action ?? "no suggestion").replaceAll("_", " ");
    const parts = {
      read: `“${step.text}” reads as ${state} (${Math.round(probabilities[state] * 100)}%)${words.length ? ", mostly from: " : ""}${words.join(", ")}`,
      action: action[0].toUpperCase() + action.slice(1),
      content: next.content,
      why: next.why,
    };
    const card = document.getElementById("trial-step").content.cloneNode(true);
    for (const part of card.querySelectorAll("[data-part]")) part.textContent = parts[part.dataset.part];
    document.getElementById("tried").append(card);
    text.value = "";
  }),
);
