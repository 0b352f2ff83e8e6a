// The rating form. It fills any empty element of the class "rate". Text is only ever set as text.
// `game.js` uses the parts in `window.catganRate`.
(() => {
  const query = new URLSearchParams(location.search);
  const alone = location.pathname.endsWith("/rate");
  if (!alone && query.has("study")) return location.replace(`rate${location.search}`);
  const ID_NAMES = ["participant", "PROLIFIC_PID", "workerId"];
  const participant = ID_NAMES.map((name) => query.get(name)).find(Boolean) ?? "";
  const DOUBLE_TAP = { ms: 250, px: 24 };
  const DRAFT = "catgan-draft";
  const TOO_SOON = "Your last tap or key came too soon, and was not counted.";
  const POLL_MS = 3000;
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  function changeAddress(change) {
    const address = new URL(location.href);
    change(address);
    history.replaceState(history.state, "", address);
  }

  // `?tab=scores` leads to the last part of the Rate tab. That part is kept in view while the parts
  // above it load, until the visitor does something.
  let seeksScores = query.get("tab") === "scores";
  const cameForAStudy = seeksScores || query.has("rating") || Boolean(participant);
  if (seeksScores) changeAddress((address) => address.searchParams.set("tab", "rate"));
  for (const kind of ["wheel", "pointerdown", "keydown"]) addEventListener(kind, () => (seeksScores = false), true);

  // Where the browser refuses storage, the token rides in the address, which a reload keeps.
  function ownToken() {
    const carried = location.hash.match(/^#rater=([A-Za-z0-9]{16,64})$/)?.[1];
    if (carried) return carried;
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    try {
      if (!localStorage.getItem("catgan-rater")) localStorage.setItem("catgan-rater", fresh);
      return localStorage.getItem("catgan-rater");
    } catch {
      changeAddress((address) => (address.hash = `rater=${fresh}`));
      return fresh;
    }
  }

  // An item is saved once all its questions are answered. Until then the browser keeps the answers.
  function keepDraft(handle, scores) {
    try {
      localStorage.setItem(DRAFT, JSON.stringify({ handle, scores }));
    } catch {
      history.replaceState({ ...history.state, [DRAFT]: { handle, scores } }, "");
    }
  }

  function draftOf(item) {
    let draft;
    try {
      draft = JSON.parse(localStorage.getItem(DRAFT));
    } catch {
      draft = history.state?.[DRAFT];
    }
    return item && draft?.handle === item.handle ? draft.scores : [];
  }

  function make(name, ...children) {
    const [tag, ...classes] = name.split(".");
    const element = document.createElement(tag);
    element.className = classes.join(" ");
    element.append(...children.filter((child) => child || child === 0));
    return element;
  }

  async function ask(route, request) {
    try {
      const response = await fetch(route, {
        method: "POST",
        body: JSON.stringify(request),
        signal: AbortSignal.timeout?.(15000),
      });
      return { ...(await response.json()), later: response.status >= 429 };
    } catch {
      return { error: "The server is not answering.", later: true };
    }
  }

  // Saving is idempotent, so a request whose answer was lost is simply sent again, for as long as
  // `element` is on the page. `tell` gets each reason to wait.
  async function insist(route, request, element, tell) {
    for (let wait = 500; element.isConnected; wait = Math.min(1.5 * wait, 5000)) {
      const reply = await ask(route, request);
      if (!reply.later) return reply;
      tell(reply.error ?? "");
      await sleep(wait);
    }
    return { error: "" };
  }

  // The game and the form have keys in common. The form gets them only if it has the focus, or the
  // game is out of sight, so that a move in the game never becomes a rating.
  function keyIsFor(event) {
    const typing = event.target.closest?.("input, textarea, select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return null;
    if (event.target.closest?.(".rate")) return "form";
    return document.querySelector(".game.on-screen") ? "game" : "form";
  }

  // The second half of a double tap would land on the next screen. A tap elsewhere is meant.
  let lastTap;
  function isSecondTap({ detail, timeStamp, clientX, clientY }) {
    if (!detail) return false; // It came from the keyboard.
    const before = lastTap;
    lastTap = { timeStamp, clientX, clientY };
    if (!before) return false;
    const near = Math.hypot(clientX - before.clientX, clientY - before.clientY) < DOUBLE_TAP.px;
    return near && timeStamp - before.timeStamp < DOUBLE_TAP.ms;
  }

  const button = (name, act, ...children) =>
    Object.assign(make(`button.${name}`, ...children), {
      type: "button",
      onclick: (event) => (isSecondTap(event) ? form.notCounted() : act()),
    });
  const readable = (name) => name.replaceAll("_", " ");
  const place = (view) => JSON.stringify([view.item, view.previous, view.finished, view.notice]);

  class Form {
    constructor(root) {
      this.root = root;
      const study = root.dataset.study || query.get("study") || query.get("rating");
      this.who = { study, participant, token: ownToken() };
      this.body = Object.assign(make("div.rate-body"), { tabIndex: -1 });
      this.status = Object.assign(make("p.rate-status"), { role: "status" });
      this.codes = make("div.rate-codes");
      root.replaceChildren(this.body, this.status, this.codes);
      this.send("view");
    }

    say(text, kind = "") {
      this.status.textContent = text;
      this.status.className = `rate-status ${kind}`;
    }

    // No tap or key is dropped in silence. While an answer is being saved, the notice waits for it.
    notCounted() {
      if (this.busy) this.missed = true;
      else this.say(TOO_SOON, "problem");
    }

    insist(action, values) {
      const lead = action === "answer" ? "Not saved yet." : "";
      const tell = (problem) => this.say(`${lead} ${problem} Trying again…`.trim(), "problem");
      return insist(`rate/${action}`, { ...this.who, ...values }, this.root, tell);
    }

    async send(action, values = {}) {
      if (this.busy) return;
      Object.assign(this, { busy: true, missed: false });
      if (action === "answer") this.say("Saving…");
      let reply = await this.insist(action, values);
      const refusal = reply.error;
      if (refusal && action !== "view") reply = await this.insist("view", {});
      this.busy = false;
      const done = values.scores ? "Saved ✓" : "Skipped";
      if (refusal) this.say(refusal, "problem");
      else if (this.missed) this.say(action === "answer" ? `${done} ${TOO_SOON}` : TOO_SOON, "problem");
      else this.say(action === "answer" ? done : "", "saved");
      if ("error" in reply) return;
      this.justFinished = action === "answer" && reply.finished;
      this.take(reply);
      this.show(reply.item, action !== "view");
    }

    // Catch up with another window, or with the backup, without disturbing an answer under way.
    async refresh() {
      const { view } = this;
      if (!view || this.busy || !this.root.isConnected) return;
      const reply = await ask("rate/view", this.who);
      if (this.busy || this.view !== view) return;
      if ("error" in reply) return this.watch();
      this.take(reply);
      if (place(reply) !== place(view) || (!this.item && reply.total)) this.show(reply.item, false);
    }

    take(view) {
      this.view = view;
      this.who.study = view.study;
      if (alone && view.total) changeAddress((address) => address.searchParams.set("study", view.study));
      this.watch();
    }

    watch() {
      clearTimeout(this.poll);
      const { codes, code, redirect } = this.view;
      if (codes.includes(null)) this.poll = setTimeout(() => this.refresh(), POLL_MS);
      else if (code && redirect && this.justFinished && window.top === window) {
        this.poll = setTimeout(() => this.busy || this.item || location.assign(redirect), POLL_MS);
      }
      this.codes.replaceChildren(...this.earned().filter(Boolean));
    }

    show(item, focus = true, scores = draftOf(item)) {
      Object.assign(this, { item, scores });
      if (item && !this.correcting) keepDraft(item.handle, scores);
      const { view } = this;
      const warning = view.backup.level === "warning" && make("p.rate-warning", view.backup.text);
      const parts = item ? this.question() : view.finished ? this.ending() : this.opening();
      this.body.replaceChildren(...[...parts, warning].filter(Boolean));
      if (!focus) return;
      this.body.focus({ preventScroll: true });
      // Only if need be, so that the buttons stay under the rater's thumb.
      const { top } = this.body.getBoundingClientRect();
      const last = this.body.querySelector(".rate-scores") ?? this.codes;
      if (top < 0 || last.getBoundingClientRect().bottom > innerHeight) this.body.scrollIntoView();
    }

    scale({ anchors }) {
      const rows = anchors.map((anchor, i) => make("li", make("b", i + 1), anchor));
      return make("ol.rate-scale", ...rows);
    }

    opening() {
      const { closed, instructions, questions, round_size: size, backup, consent, pairwise } = this.view;
      const { explicit_checks: explicit, rounds, unpaid } = this.view;
      if (closed) return [make("p.rate-big", "This study is closed. Thank you for your interest.")];
      const id = participant && "the participant id in your link, ";
      const stored = `We store your answers, when you gave them, ${id}and a random id for this browser. ` +
        "No IP address is stored.";
      const agreed = Object.assign(make("input"), { type: "checkbox" });
      const start = button("rate-primary", () => this.send("begin", { consent: agreed.checked }), "Start rating");
      start.disabled = Boolean(consent);
      agreed.onchange = () => (start.disabled = !agreed.checked);
      return [
        make("p.rate-prose", instructions),
        ...questions.flatMap((question) => [make("h2", question.prompt), this.scale(question)]),
        make("p", `A round has about ${size} ${pairwise ? "pairs" : "sentences"}, and a few of them ` +
          (explicit ? "check attention by telling you what to answer. "
            : "check attention, so judge nonsense rather than skipping it. ") +
          (rounds ? `Your link gives ${rounds === 1 ? "one round" : `${rounds} rounds`}. ` : "") +
          "Tap an answer or press its key. You can stop, and come back later."),
        unpaid && make("p.rate-warning", "Your link has no participant id, so you will not get the " +
          "completion code of a crowd platform. If one sent you here, go back and use its link."),
        make("p.rate-small", stored, backup.level === "fine" && ` ${backup.text}`),
        consent && make("div.rate-consent", make("p.rate-prose", consent), make("label", agreed, "I agree to take part")),
        start,
      ];
    }

    get correcting() {
      return this.item.handle !== this.view.item?.handle;
    }

    // In an A/B question, B names a side.
    get backKey() {
      return this.view?.pairwise ? "u" : "b";
    }

    backButton() {
      return button("rate-minor", () => this.back(), "Back ", make("kbd", this.backKey.toUpperCase()));
    }

    stimulus() {
      const { source, category, text, other_text: other } = this.item;
      const { pairwise } = this.view;
      const target = make("b", readable(category));
      const side = (name, words) => make("div.rate-side", make("b", name), make("p.rate-text", words));
      return make("div.rate-item",
        ...(source
          ? [make("p.rate-small", "Original"), make("p.rate-source", source),
            make("p.rate-small", pairwise ? "Rewrites" : "Rewrite", ", meant to be ", target)]
          : [make("p.rate-small", "Category: ", target)]),
        ...(pairwise ? [side("A", text), side("B", other)] : [make("p.rate-text", text)]));
    }

    question() {
      const { item, view, scores, correcting } = this;
      const question = view.questions[scores.length];
      const bar = Object.assign(make("progress"), { max: view.total, value: view.done });
      bar.ariaLabel = "Progress";
      const count = correcting ? "Your last answer" : `${view.done + 1} of ${view.total}`;
      const step = view.questions.length > 1 ? `${scores.length + 1}/${view.questions.length} ` : "";
      const choices = question.anchors.map((anchor, i) => {
        const choice = button("rate-score", () => this.score(i + 1), make("b", i + 1), anchor);
        choice.ariaPressed = String(item.scores?.[scores.length] === i + 1);
        return choice;
      });
      const back = this.backButton();
      back.disabled = !scores.length && (correcting || !view.previous);
      const rest = scores.length && scores.length < view.questions.length - 1 ? "and the rest " : "";
      const onward = button("rate-minor", () => this.skip(), item.scores ? `Keep it ${rest}` : "Skip ", make("kbd", "S"));
      return [
        make("div.rate-progress", bar, make("span", count)),
        this.stimulus(),
        make("h2", step, question.prompt),
        make("div.rate-scores", ...choices),
        make("div.rate-row", back, onward),
        make("details", make("summary", "Instructions"), make("p.rate-small.rate-prose", view.instructions)),
        this.consentText(),
      ];
    }

    consentText() {
      const { consent } = this.view;
      return consent && make("details", make("summary", "What you agreed to"), make("p.rate-small.rate-prose", consent));
    }

    ending() {
      const { more, notice, previous, rated, skipped, round, rounds } = this.view;
      const next = rounds ? `Go on to round ${round + 1} of ${rounds}` : "Rate another round";
      return [
        make("p.rate-big", "Thank you! This round is complete."),
        make("p", `You rated ${rated} and skipped ${skipped}. `, notice),
        make("div.rate-row",
          previous && this.backButton(),
          more && button("rate-primary", () => this.send("begin"), next)),
        this.consentText(),
      ];
    }

    // Every code that has been earned stays in sight, whatever else the form shows.
    earned() {
      const { codes, redirect } = this.view;
      const waiting = "Your ratings are being backed up, and the code will appear here, usually " +
        "within a minute. If you have to leave, it will be here when you come back.";
      const link = Object.assign(make("a.rate-return", "Return to the site that sent you"), { href: redirect, target: "_top" });
      return [
        ...codes.map((code, i) =>
          make("p", codes.length > 1 ? `Completion code for round ${i + 1}: ` : "Your completion code: ",
            code ? make("code.rate-code", code) : waiting)),
        redirect && make("p", link),
      ];
    }

    // A key pressed before the next item has arrived cannot be about it. The rater is told.
    get ready() {
      if (this.busy) this.notCounted();
      return this.item && !this.busy;
    }

    score(value) {
      if (!this.ready || value > this.view.questions[this.scores.length].anchors.length) return;
      const scores = [...this.scores, value];
      if (scores.length === this.view.questions.length) {
        this.body.querySelectorAll(".rate-score").forEach((choice, i) => {
          choice.ariaPressed = String(i + 1 === value);
        });
        this.send("answer", { item: this.item.handle, scores });
      } else {
        this.say("");
        this.show(this.item, true, scores);
      }
    }

    // In a correction, what has been changed is saved with the earlier answers to the rest.
    skip() {
      if (!this.ready) return;
      const { handle, scores: earlier } = this.item;
      if (this.correcting && !this.scores.length) return this.show(this.view.item);
      this.send("answer", { item: handle, scores: earlier && [...this.scores, ...earlier.slice(this.scores.length)] });
    }

    back() {
      if (this.busy || !this.view) return;
      this.say("");
      if (this.scores.length) this.show(this.item, true, this.scores.slice(0, -1));
      else if (this.view.previous) this.show(this.view.previous);
    }
  }

  window.catganRate = { make, sleep, ownToken, insist, keyIsFor, cameForAStudy };

  let form;
  new MutationObserver(() => {
    const root = document.querySelector(".rate:empty");
    if (root) form = new Form(root);
    if (seeksScores) document.getElementById("human-scores")?.scrollIntoView();
    for (const link of document.querySelectorAll("a.rate-link")) {
      const address = new URL(link.href);
      if (participant) address.searchParams.set("participant", participant);
      if (location.hash.startsWith("#rater=")) address.hash = location.hash;
      link.href = address;
    }
  }).observe(document.documentElement, { childList: true, subtree: true });

  document.addEventListener("visibilitychange", () => document.hidden || form?.refresh());

  // A press that outlasts its button, because the next item arrived meanwhile, makes no click.
  let pressed;
  addEventListener("pointerdown", (event) => (pressed = event.target.closest?.(".rate-score")), true);
  addEventListener("pointerup", () => pressed && !pressed.isConnected && form.notCounted(), true);

  addEventListener("keydown", (event) => {
    if (!form?.root.offsetParent || keyIsFor(event) !== "form") return;
    const key = event.key.toLowerCase();
    if (/^[1-5]$/.test(key)) form.score(Number(key));
    else if (key === "s") form.skip();
    else if (key === form.backKey) form.back();
    else if (/^[ab]$/.test(key) && form.view?.pairwise) form.score(key === "a" ? 1 : 2);
  });
})();
