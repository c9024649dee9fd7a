"use strict";

// The part of an address after # reaches no server, so a link may carry the organiser's token there.
// Every page takes it out of the address, and so out of the history and of a printout.
function takeToken() {
  const given = location.hash.slice(1);
  if (!given) return;
  history.replaceState(null, "", location.pathname + location.search);
  const field = document.getElementById("token");
  if (!field) return;
  field.value = given;
  field.form.submit();
  field.value = "";
}
takeToken();
addEventListener("hashchange", takeToken);

const STALL_SECONDS = 5;
const byId = (id) => document.getElementById(id);
const sleep = (seconds) => new Promise((wake) => setTimeout(wake, seconds * 1000));

// A screen reader speaks each change of the status line, so it changes only for news.
function announce(text) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
}

function listButton(name) {
  const row = document.createElement("li");
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.textContent = name;
  row.append(button);
  return [row, button];
}

function setUpFavorites(form) {
  const [query, found, picked] = ["query", "found", "picked"].map(byId);
  const isPicked = (node) => picked.querySelector(`input[value="${node}"]`);
  let shownFor = null;

  function pick(node, name) {
    if (picked.children.length >= form.dataset.most) return announce("That is as many as we can use.");
    const [row, button] = listButton(name);
    button.setAttribute("aria-label", `Remove ${name}`);
    row.prepend(Object.assign(document.createElement("input"), { type: "hidden", name: "favorite", value: node }));
    picked.append(row);
    found.replaceChildren();
    query.value = "";
    query.focus();
    announce(`Added ${name}.`);
  }

  function show(matches) {
    const fresh = matches.filter(([node]) => !isPicked(node));
    found.replaceChildren(...fresh.map(([node, name]) => {
      const [row, button] = listButton(name);
      button.onclick = () => pick(node, name);
      return row;
    }));
    if (fresh.length) announce(`${fresh.length} found.`);
    else announce(query.value.trim().length > 1 ? "Nothing more by that name. Try another." : "");
  }

  // Resolves to whether the list now shows the matches of what is typed.
  async function search() {
    const typed = query.value;
    try {
      const matches = await (await fetch(`search?q=${encodeURIComponent(typed)}`)).json();
      if (typed !== query.value) return false;
      if (typed !== shownFor) show(matches);
      shownFor = typed;
      return true;
    } catch {
      announce("The search did not answer. Please try again.");
      return false;
    }
  }

  query.oninput = async () => {
    const typed = query.value;
    shownFor = null;
    await sleep(0.15);
    if (typed === query.value) search();
  };
  query.onkeydown = async (event) => {
    if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key)) return;
    event.preventDefault();
    if (shownFor !== query.value && !(await search())) return;
    found.querySelector("button")?.[event.key === "Enter" ? "click" : "focus"]();
  };
  found.onkeydown = (event) => {
    const side = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
    if (!side) return;
    event.preventDefault();
    (event.target.parentElement[side]?.firstChild ?? query).focus();
  };
  picked.onclick = (event) => {
    const button = event.target.closest("button");
    if (!button) return;
    button.parentElement.remove();
    query.focus();
    announce(`Removed ${button.textContent}.`);
  };
  // The picks go along with a Last.fm name, so that they come back if the look-up fails.
  byId("from-lastfm")?.addEventListener("submit", ({ target }) => {
    target.querySelectorAll("[name=favorite]").forEach((each) => each.remove());
    target.append(...[...picked.querySelectorAll("input")].map((each) => each.cloneNode()));
    target.querySelector("button").textContent = "Asking Last.fm…";
  });
}

function setUpPlayer(audio, add) {
  const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
  const address = audio.getAttribute("src");
  let [reached, tries, broken, patience] = [0, 0, false, null];

  function play({ again }) {
    if (again) {
      reached = 0;
      add("replays", 1);
    }
    // A new address makes the browser give up a connection that hangs.
    if (broken) audio.src = `${address}?try=${++tries}`;
    if (broken || again) audio.currentTime = reached;
    broken = false;
    audio.play().catch(() => {});
  }

  function stopWaiting() {
    clearTimeout(patience);
    patience = null;
  }

  function giveUp(problem) {
    stopWaiting();
    broken = true;
    // After an error of the sound device Firefox plays on, and the sound may come back.
    if (!audio.error) audio.pause();
    byId("play").setAttribute("aria-label", "Play");
    byId("clock").textContent = `${problem} Press play to retry.`;
  }

  byId("play").onclick = () => (audio.paused || broken ? play({ again: audio.ended }) : audio.pause());
  byId("again").onclick = () => play({ again: true });
  audio.onplay = () => byId("play").setAttribute("aria-label", "Pause");
  audio.onpause = () => {
    byId("play").setAttribute("aria-label", "Play");
    if (patience) giveUp("The sound has stalled.");
  };
  audio.onerror = () => giveUp("No sound came.");
  audio.onwaiting = () => {
    byId("clock").textContent = "Waiting for the sound…";
    patience ??= setTimeout(giveUp, STALL_SECONDS * 1000, "The sound has stalled.");
  };
  audio.onplaying = stopWaiting;
  audio.onseeking = () => (reached = audio.currentTime);
  // Only the sound that has played counts as listening, so a stall adds nothing.
  audio.ontimeupdate = () => {
    if (!audio.readyState) return;
    if (!audio.seeking) add("listened", Math.max(0, audio.currentTime - reached));
    // Some browsers play on after a wait with no "playing" event.
    if (audio.currentTime > reached && audio.readyState > audio.HAVE_CURRENT_DATA) stopWaiting();
    reached = audio.currentTime;
    if (patience || broken || !Number.isFinite(audio.duration)) return;
    byId("played").value = audio.currentTime / audio.duration;
    byId("clock").textContent = `${clock(audio.currentTime)} / ${clock(audio.duration)}`;
    byId("again").hidden = false;
  };
}

function setUpPicture(picture, onChange) {
  const address = picture.getAttribute("src");
  let tries = 0;

  picture.onload = picture.onerror = () => {
    picture.hidden = !picture.naturalWidth;
    byId("no-picture").hidden = !picture.hidden;
    onChange();
  };
  byId("retry").onclick = () => (picture.src = `${address}?try=${++tries}`);
  if (picture.complete) picture.onload();
}

// Sending an answer twice is harmless, so it is sent until the server says yes or no.
async function deliver(form, body) {
  for (let wait = 1; ; wait = Math.min(2 * wait, 8)) {
    const options = { method: "POST", body, redirect: "manual", signal: AbortSignal.timeout?.(20000) };
    const reply = await fetch(form.action, options).catch(() => null);
    if (reply && reply.status < 500 && reply.status !== 429) return reply;
    announce("This answer is not saved yet, and cannot be changed. Keep this page open, and we will keep trying.");
    await sleep(wait);
  }
}

function setUpTrial(form) {
  const { key, listened, replays } = form.elements;
  const audio = document.querySelector("audio");
  const least = Number(form.dataset.least);
  const picture = byId("picture");
  const unseen = () => Boolean(picture) && !(picture.complete && picture.naturalWidth);
  const tooSoon = () => unseen() || Number(listened.value) < least;
  let sending = false;

  function add(name, amount) {
    form.elements[name].value = Number(form.elements[name].value) + amount;
    try {
      sessionStorage.trial = [key.value, listened.value, replays.value];
    } catch {}
    if (sending) return;
    byId("next").setAttribute("aria-disabled", tooSoon());
    const seconds = `${least} second${least === 1 ? "" : "s"}`;
    if (unseen()) return announce("Please wait for the picture.");
    announce(tooSoon() ? `Please ${audio ? "listen" : "look"} for at least ${seconds}.` : "");
  }

  // A reload keeps the time and the replays so far.
  try {
    const [lastKey, ...signals] = sessionStorage.trial.split(",");
    if (lastKey === key.value) [listened.value, replays.value] = signals;
  } catch {}
  add("listened", 0);
  if (picture) setUpPicture(picture, () => add("listened", 0));
  if (audio) setUpPlayer(audio, add);
  else setInterval(() => document.hidden || unseen() || add("listened", 0.25), 250);

  // The server may have an answer whose reply was lost, so what was sent stays on the screen.
  function lock(body) {
    sending = Boolean(body);
    form.querySelectorAll("fieldset").forEach((each) => (each.disabled = sending));
    byId("next").setAttribute("aria-disabled", sending);
    try {
      sessionStorage.unsaved = body ?? "";
    } catch {}
  }

  async function send(body) {
    lock(body);
    const reply = await deliver(form, body);
    if (reply.status !== 409) {
      try {
        delete sessionStorage.unsaved;
      } catch {}
      return location.replace("./");
    }
    announce("Please take a little longer over this one.");
    await sleep(2);
    lock(null);
    add("listened", 0);
  }

  form.onsubmit = (event) => {
    event.preventDefault();
    if (sending || tooSoon()) return;
    audio?.pause();
    send(new URLSearchParams(new FormData(form)));
  };

  // After a reload, an answer that was not saved is shown and sent again.
  try {
    const unsaved = new URLSearchParams(sessionStorage.unsaved);
    if (unsaved.get("key") !== key.value) return;
    for (const name of ["familiarity", "rating"]) form.elements[name].value = unsaved.get(name);
    send(unsaved);
  } catch {}
}

function setUpLink(box) {
  const [field, button] = box.children;
  // Behind a proxy, only the browser knows the address that it came by.
  if (box.dataset.root) field.value = new URL(box.dataset.root, location.href).href + box.dataset.query;
  field.onfocus = () => field.select();
  button.onclick = async () => {
    field.select();
    // The clipboard's own interface is missing on pages without HTTPS.
    const copied = await navigator.clipboard?.writeText(field.value).then(() => true, () => false);
    button.textContent = copied || document.execCommand("copy") ? "Copied" : "Selected";
    await sleep(2);
    button.textContent = "Copy";
  };
}

document.querySelectorAll(".link").forEach(setUpLink);
if (byId("favorites")) setUpFavorites(byId("favorites"));
if (byId("trial")) setUpTrial(byId("trial"));
// The download must lead where the page's links do, and only the browser knows a proxy's address.
if (byId("all-links")) byId("all-links").search = new URLSearchParams({ root: new URL("../", location.href) });
addEventListener("pageshow", (event) => event.persisted && location.reload());
