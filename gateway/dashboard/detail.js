// One memory whole, with its history, and the ways to correct or forget it.

import { call } from "./api.js";
import { ask, modal, toast } from "./dialogs.js";
import { button, fill, h } from "./dom.js";
import { count, moment } from "./format.js";
import { badge, failed, loading } from "./parts.js";
import { mayChange } from "./session.js";

export function labels({ type, area, scope, supersededBy, tags = [], files = [], file }) {
  return [
    badge(type, "accent"),
    area && area !== "knowledge" && badge(area, "second"),
    scope === "global" && badge("global", "second"),
    supersededBy && badge("superseded", "warn"),
    tags.map((tag) => badge(`#${tag}`)),
    [...files, file].map((path) => path && h("code", path)),
  ];
}

/** `changed` is called after a correction, and after it is forgotten. */
export function openMemory(id, changed) {
  const body = h("div.stack", loading());
  const close = button("Close", "close", () => drawer.close());
  const drawer = modal("dialog.drawer", "Memory", h("header", h("h2", "Memory"), close), body);

  async function show(shownId) {
    fill(body, await call("get", { id: shownId }).then((memory) => whole(memory, acts), failed));
    if (!drawer.contains(document.activeElement)) close.focus();
  }
  const acts = {
    show,
    correct: (memory) => correct(memory, (newId) => (changed(), show(newId))),
    forget: (memory) => forget(memory, () => (changed(), drawer.close())),
  };
  show(id);
}

function whole(memory, acts) {
  const { id, standing } = memory;
  const facts = {
    Topic: memory.topic,
    Author: `${memory.author}, through ${memory.source}`,
    Written: moment(memory.createdAt),
    Superseded: memory.supersededAt && moment(memory.supersededAt),
    Maturity: standing && `${standing.maturity}: ${count(standing.successes, "success", "successes")}, ${count(standing.failures, "failure")}`,
    Priority: String(memory.priority),
    Used: count(memory.accessCount, "time"),
    Id: h("code", id),
  };
  return [
    h("p.content", memory.content),
    h("div.meta", labels(memory)),
    h("dl.facts", Object.entries(facts).map(([name, value]) => value && [h("dt", name), h("dd", value)])),
    mayChange(memory) &&
      h(
        "div.actions.leading",
        !memory.supersededAt && button("Correct", `correct ${id}`, () => acts.correct(memory), "primary"),
        button("Forget", `forget ${id}`, () => acts.forget(memory), "plain"),
      ),
    h("h3", "History"),
    history(memory, acts.show),
  ];
}

function history(memory, show) {
  if (!memory.history.length) return h("p.muted", "This is its only version.");
  const versions = [...memory.history, memory].sort((a, b) => new Date(b.createdAt) - new Date(a.createdAt));
  const step = (version) =>
    h(
      version.supersededAt ? "li.past" : "li",
      h("div.meta", version.supersededAt ? badge("superseded") : badge("in force", "ok"), h("span", version.author), moment(version.createdAt)),
      version === memory ? h("p.muted", "The version shown above.") : button(h("span", version.content), `show ${version.id}`, () => show(version.id), "text"),
    );
  return h("ol.timeline", versions.map(step));
}

function correct(memory, done) {
  const { id, session } = memory;
  const text = h("textarea", { rows: 8, required: true }, memory.content);
  async function action() {
    if (text.value === text.defaultValue) throw new Error("The text is the same as before.");
    const stored = await call("remember", { content: text.value, supersedes: id, session });
    toast(["Corrected.", ...(stored.notices ?? [])].join(" "));
    done(stored.id);
  }
  const note = h("p.muted", "The old text stays in its history. Everything else is kept, and it is no longer stale.");
  ask({ title: "Correct this memory", body: [h("label", "New text", text), note], verb: "Save correction", kind: "primary", action });
}

function forget({ id, content, history }, done) {
  const everyVersion = h("input", { type: "checkbox" });
  async function action() {
    const { message = "", earlierVersions = [] } = await call("forget", { id, allVersions: everyVersion.checked });
    toast(["Forgotten.", message, ...earlierVersions].join(" ").trim(), message ? "warn" : "ok");
    done();
  }
  const body = [
    h("blockquote", content),
    h("p", "It is erased for every agent, and cannot be brought back. If it is only out of date, correct it instead."),
    history.length > 0 && h("label.choice", everyVersion, "Erase its other versions too"),
  ];
  ask({ title: "Forget this memory?", body, verb: "Forget for good", action });
}
