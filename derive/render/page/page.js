"use strict";
const { steps, maths } = JSON.parse(document.getElementById("data").textContent);
const main = document.querySelector("main");
const panel = document.getElementById("details");
const kinds = [...document.querySelectorAll("nav input[value]")];
const only = document.getElementById("only");
const marks = [...document.querySelectorAll(".mark")];
let current = null;

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// Only what the typesetter wrote is ever taken as markup. Every other string is appended as text.
function typeset(number) {
  const made = element("span");
  made.innerHTML = maths[number];
  return made;
}

function premise([number, words, where, target]) {
  const link = element("a", where);
  if (target) link.href = `#${target}`;
  return element("li", number < 0 ? words : typeset(number), " · ", link);
}

function close() {
  for (const part of document.querySelectorAll(".open")) part.classList.remove("open");
  panel.hidden = true;
}

function open(mark) {
  close();
  current = mark;
  const number = mark.id.slice(1);
  const step = steps[number];
  for (const part of [mark, ...mark.closest("span").querySelectorAll(`[data-step="${number}"]`)]) part.classList.add("open");
  const button = element("button", "Close");
  button.onclick = () => { mark.focus(); close(); };
  const place = element("p", step.place);
  place.className = "place";
  const parts = [button, element("h3", `${mark.textContent} ${step.verdict}`), place, element("p", step.reason ?? "")];
  const add = (title, ...content) => parts.push(element("h4", title), ...content);
  add("Step", element("p", typeset(step.step)), element("p", element("code", step.source ?? "")));
  if (step.counterexample) add("Counterexample", element("p", step.counterexample));
  if (step.fix) add("Fix", element("p", step.fix[2]), element("p", typeset(step.fix[0])), element("p", element("code", step.fix[1])));
  if (step.condition) add("It holds if", element("p", typeset(step.condition[0])));
  if (step.premises) add("Premises", element("ul", ...step.premises.map(premise)));
  if (step.reading || step.types) {
    const types = (step.types ?? []).map(([name, type]) => element("li", typeset(name), `: ${type}`));
    add("How it was read", element("p", step.reading ?? ""), element("ul", ...types));
  }
  panel.className = mark.classList[1];
  panel.replaceChildren(...parts);
  panel.hidden = false;
}

function reveal(target) {
  for (let part = target; part !== main; part = part.parentElement) part.hidden = false;
  target.scrollIntoView({ block: "center" });
  // An article is laid out only when it comes near, which moves what is in it.
  requestAnimationFrame(() => requestAnimationFrame(() => target.scrollIntoView({ block: "center" })));
}

function goTo(mark) {
  open(mark);
  reveal(mark);
  mark.focus({ preventScroll: true });
}

function isShown(mark) {
  return !main.classList.contains(`no-${mark.classList[1]}`);
}

function filter() {
  for (const box of kinds) main.classList.toggle(`no-${box.value}`, !box.checked);
  const wanted = new Set(marks.filter(isShown).map((mark) => mark.closest("article > *")));
  for (const article of document.querySelectorAll("article")) {
    const blocks = [...article.children].slice(1);
    for (const block of blocks) block.hidden = only.checked && !wanted.has(block);
    article.hidden = only.checked && !blocks.some((block) => wanted.has(block));
  }
}

function follow(address) {
  const target = document.getElementById(address.slice(1));
  if (target?.matches(".mark")) goTo(target);
  else if (target?.closest("article")) reveal(target);
}

document.addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  const step = event.target.closest(".step");
  if (link?.hash === location.hash) follow(location.hash);
  else if (event.target.matches(".mark")) open(event.target);
  else if (step) open(document.getElementById(`s${step.dataset.step}`));
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "Escape") { current?.focus(); close(); }
  // The panel is last in the page, so Tab would reach its links only after every other step.
  if (event.key === "Tab" && !event.shiftKey && !panel.hidden && event.target === current) {
    event.preventDefault();
    panel.focus();
  }
  const at = marks.indexOf(current);
  const next = { j: () => marks.slice(at + 1).find(isShown), k: () => marks.slice(0, Math.max(at, 0)).findLast(isShown) }[event.key]?.();
  if (next) goTo(next);
});
addEventListener("hashchange", () => follow(location.hash));
for (const box of [...kinds, only]) box.addEventListener("change", filter);
filter();
follow(location.hash);
