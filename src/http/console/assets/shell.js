// What surrounds every page: the sections, the account, the heading and the notice about made-up patients.

import { signOut } from "./api.js";
import { el, fill, focusOn } from "./dom.js";
import { links, refresh } from "./links.js";
import { button, link } from "./widgets.js";

const SECTIONS = {
  api: [["Programs", links.programs]],
  admin: [["Programs", links.programs], ["Data", links.datasets], ["Models", links.models], ["Jobs", links.jobs]],
};

const navigationLinks = (entries, current) =>
  entries.map(([label, href]) => el("a", { href, "aria-current": href === current && "page" }, label));

let note;

/** Shows something once, under the heading of the page that comes next. */
export function noteOnNextPage(node) {
  note = node;
}

export function showPage({ title, parent, subtitle, actions, tabs, synthetic, content }, caller) {
  const sections = SECTIONS[caller?.role] ?? [];
  const [, current] = sections.findLast(([, href]) => location.hash.startsWith(href)) ?? [null, links.programs];
  fill(document.querySelector("#sections"), navigationLinks(sections, current));
  fill(document.querySelector("#account"), caller?.tokens && caller.role && account(caller));
  document.querySelector("#made-up").hidden = !synthetic;
  document.querySelector("dialog")?.remove();
  // The title is kept in the browser's history, so it names the section and never a patient.
  document.title = `${parent?.label ?? title} · regimen`;

  const heading = el("h1", title);
  const main = fill(
    document.querySelector("main"),
    el(
      "div.page-head",
      el("div", parent && el("p.parent", link(parent.href, parent.label)), heading, subtitle && el("p", subtitle)),
      actions && el("div.actions", actions),
    ),
    tabs && el("nav.tabs", { "aria-label": "Program" }, navigationLinks(tabs, location.hash)),
    note,
    content,
  );
  note = undefined;
  main.inert = false;
  focusOn(heading);
  main.querySelector("[autofocus]")?.focus();
  scrollTo(0, 0);
}

function account({ name, role }) {
  const leave = () => {
    signOut();
    refresh();
  };
  return [el("span.muted", role === "admin" ? `${name} (admin)` : name), button("Sign out", leave, "quiet")];
}
