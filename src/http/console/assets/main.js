// Chooses the page for the address, and shows it.

import { get } from "./api.js";
import { datasetPage } from "./dataset-page.js";
import { datasetsPage } from "./datasets-page.js";
import { el } from "./dom.js";
import { sentence } from "./format.js";
import { jobPage } from "./job-page.js";
import { jobsPage } from "./jobs-page.js";
import { refresh } from "./links.js";
import { modelPage } from "./model-page.js";
import { modelsPage } from "./models-page.js";
import { monitoringPage } from "./monitoring-page.js";
import { patientPage } from "./patient-page.js";
import { patientsPage } from "./patients-page.js";
import { programsPage } from "./programs-page.js";
import { showPage } from "./shell.js";
import { signInPage } from "./sign-in-page.js";
import { walkthroughPage } from "./walkthrough-page.js";
import { button, notice } from "./widgets.js";

const ROUTES = [
  { pattern: "/?", page: programsPage },
  { pattern: "/programs/:name", page: patientsPage },
  { pattern: "/programs/:name/patients/:patient", page: patientPage },
  { pattern: "/programs/:name/walkthroughs/:seed", page: walkthroughPage },
  { pattern: "/programs/:name/monitoring", page: monitoringPage, forAdmins: true },
  { pattern: "/datasets", page: datasetsPage, forAdmins: true },
  { pattern: "/datasets/:id", page: datasetPage, forAdmins: true },
  { pattern: "/models", page: modelsPage, forAdmins: true },
  { pattern: "/models/:id", page: modelPage, forAdmins: true },
  { pattern: "/jobs", page: jobsPage, forAdmins: true },
  { pattern: "/jobs/:id", page: jobPage, forAdmins: true },
];

function findRoute(address) {
  for (const route of ROUTES) {
    const found = address.match(`^${route.pattern.replace(/:(\w+)/g, "(?<$1>[^/]+)")}$`);
    if (!found) continue;
    const parts = Object.entries(found.groups ?? {}).map(([name, part]) => [name, decodeURIComponent(part)]);
    return { ...route, parts: Object.fromEntries(parts) };
  }
  return null;
}

const refusal = (title, ...content) => ({ title, content: notice("error", content) });

function buildPage(caller, signal) {
  if (!caller.role) return signInPage();
  const route = findRoute(location.hash.slice(1));
  const isAdmin = caller.role === "admin";
  if (!route) return refusal("No such page", "Check the address.");
  if (route.forAdmins && !isAdmin) return refusal("For admins only", "This page needs an admin's token.");
  return route.page({ ...route.parts, isAdmin, signal });
}

let showing = new AbortController();

async function navigate() {
  showing.abort();
  showing = new AbortController();
  const { signal } = showing;
  let caller, page;
  // The page that is leaving must not take input meant for the next patient.
  document.querySelector("main").inert = true;
  try {
    caller = await get("/caller");
    page = await buildPage(caller, signal);
  } catch (error) {
    page = refusal("This page could not be shown", el("p", sentence(error.message)), button("Try again", refresh));
  }
  if (!signal.aborted) showPage(page, caller);
}

addEventListener("hashchange", navigate);
navigate();
