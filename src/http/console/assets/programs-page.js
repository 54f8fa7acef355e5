// The first page: every program, and a way in for a newcomer.

import { getAll } from "./api.js";
import { el } from "./dom.js";
import { aims, count, sentence } from "./format.js";
import { links } from "./links.js";
import { card, link, linkButton, madeUpBadge, muted, notice } from "./widgets.js";

export async function programsPage({ isAdmin }) {
  const programs = await getAll("/v1/programs");
  const demonstration = programs.find(({ synthetic }) => synthetic);
  const advice = isAdmin ? link(links.datasets, "Start from a table of past visits.") : "An admin can add one.";
  return {
    title: "Programs",
    subtitle: "Each program is one condition under care, with its patients and its model.",
    content: [
      demonstration && invitation(demonstration),
      programs.length === 0 && notice("info", "There is no program yet. ", advice),
      el("div.tiles", programs.map((program) => tile(program, isAdmin))),
    ],
  };
}

function invitation({ name }) {
  const text = "It treats a simulated patient visit by visit, and you see its belief close on the hidden truth.";
  return el(
    "div.invitation",
    el("div", el("h2", "New here? Watch it learn."), muted(text)),
    linkButton(links.walkthrough(name), "Treat a simulated patient", "primary"),
  );
}

function tile({ name, synthetic, outcome, secondary, treatments, features }, isAdmin) {
  return card(
    { title: name, aside: madeUpBadge(synthetic) },
    el(
      "div",
      el("p", sentence(aims({ outcome, secondary }))),
      muted(`${count(treatments.length, "treatment")}, ${count(features.length, "feature")}`),
    ),
    el(
      "div.actions",
      linkButton(links.program(name), "Patients"),
      isAdmin && linkButton(links.monitoring(name), "Monitoring", "quiet"),
    ),
  );
}
