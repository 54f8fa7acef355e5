// One patient's chart, and the changes to it. Each carries the ETag, so a stale page overwrites nothing.

import { get, getProgram, path, post, Problem, request } from "./api.js";

const words = (name) => ` ${name.toLowerCase().split(/[^\p{L}\p{N}.]+/u).join(" ").trim()} `;

export class Chart extends EventTarget {
  program;
  visits = [];
  exclusions = [];
  etag;
  #programName;
  #address;
  /** Voided visits count, since their numbers are not given again. */
  #lastNumber = 0;

  constructor(programName, patient) {
    super();
    this.#programName = programName;
    this.patient = patient;
    this.#address = path`/v1/programs/${programName}/patients/${patient}`;
  }

  get exists() {
    return Boolean(this.etag);
  }

  get openVisit() {
    return this.visits.at(-1)?.treatment === null ? this.visits.at(-1) : undefined;
  }

  get closedVisits() {
    return this.visits.filter(({ treatment }) => treatment !== null);
  }

  get currentNumber() {
    return this.openVisit?.visit ?? this.#lastNumber + 1;
  }

  /** Whether a standing exclusion plainly covers it. The server has the last word, and may find more. */
  rulesOut(treatment) {
    const ingredients = Object.entries(this.program.ingredients ?? {}).find(([name]) => name === treatment)?.[1];
    const names = [treatment, ...(ingredients ?? [])].map(words);
    return this.exclusions.map(words).some((sought) => sought.trim() && names.some((name) => name.includes(sought)));
  }

  async load() {
    [this.program] = await Promise.all([getProgram(this.#programName), this.#readIfListed()]);
  }

  ask(question) {
    return this.#change(() => this.#ask(question));
  }

  setExclusions(exclusions) {
    return this.#changeAndAskAgain("PUT", "/exclusions", { exclusions });
  }

  patchVisit(number, patch) {
    return this.#changeAndAskAgain("PATCH", `/visits/${number}`, patch);
  }

  voidVisit(number) {
    return this.#changeAndAskAgain("DELETE", `/visits/${number}`);
  }

  async erase() {
    return (await this.#write("DELETE", "")).json();
  }

  forecast(plans) {
    return post(`${this.#address}/forecasts`, { plans });
  }

  async #lookUp() {
    const { items } = await get(path`/v1/programs/${this.#programName}/patients`, { starts_with: this.patient });
    return items.find(({ patient }) => patient === this.patient);
  }

  async #readIfListed() {
    const listed = await this.#lookUp();
    if (!listed) return;
    this.#lastNumber = listed.last_visit;
    await this.#read();
  }

  async #read() {
    const response = await request("GET", this.#address);
    ({ visits: this.visits, exclusions: this.exclusions } = await response.json());
    this.etag = response.headers.get("ETag");
    this.#lastNumber = Math.max(this.#lastNumber, this.visits.at(-1)?.visit ?? 0);
  }

  async #write(method, suffix, body) {
    // A new chart has no ETag to send.
    if (!this.exists && (await this.#lookUp())) throw new Problem("stale_version", "the patient has been added");
    return request(method, this.#address + suffix, { body, etag: this.etag });
  }

  async #ask(question) {
    await this.#write("POST", "/recommendations", { ...question, visit: this.currentNumber });
    await this.#read();
  }

  async #change(work) {
    const before = this.etag;
    try {
      await work();
    } finally {
      if (this.etag !== before) this.dispatchEvent(new Event("change"));
    }
  }

  /** The answer on the screen must not outlive the facts that it rests on, such as the lack of an allergy. */
  #changeAndAskAgain(method, suffix, body) {
    return this.#change(async () => {
      await this.#write(method, suffix, body);
      await this.#read();
      if (!this.openVisit?.recommendation) return;
      const known = new Set(this.program.features.map(({ name }) => name));
      const context = Object.fromEntries(Object.entries(this.openVisit.context).filter(([name]) => known.has(name)));
      await this.#ask({ context, at: this.openVisit.at, confirmed: Object.keys(context) }).catch((error) => {
        throw new Problem(error.code, `that was saved, but there is no new recommendation: ${error.message}`);
      });
    });
  }
}
