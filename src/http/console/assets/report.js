// Shows one of the server's HTML reports. A frame could not send the token, so the page is fetched and adopted.

import { request } from "./api.js";
import { el } from "./dom.js";

const FIT_INTO_CARD = `
  body { font-family: inherit; font-size: inherit; max-width: none; margin: 0; padding: 0; }
  h1 { font-size: 1.1rem; margin-top: 0; }
  h2 { font-size: 1rem; }`;

export async function report(address) {
  const page = await (await request("GET", address)).text();
  // The content security policy refuses styles in markup, even while parsing, and allows those that a script sets.
  const [styleElement = "", rules = ""] = page.match(/<style>(.*?)<\/style>/s) ?? [];
  const markup = page.replace(styleElement, "").replaceAll(' style="', ' data-style="');
  const { body } = new DOMParser().parseFromString(markup, "text/html");
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(rules + FIT_INTO_CARD);

  const host = el("div");
  const root = host.attachShadow({ mode: "open" });
  root.adoptedStyleSheets = [sheet];
  root.append(body);
  for (const node of root.querySelectorAll("[data-style]")) node.style.cssText = node.dataset.style;
  return el("article.card", host);
}
