// The rating form. It fills any empty element of the class "rate". Text is only ever set as text.
(() => {
  const query = new URLSearchParams(location.search);
  const alone = location.pathname.endsWith("/rate");
  if (!alone && query.has("study")) return location.replace(`rate${location.search}`);
  const ID_NAMES = ["participant", "PROLIFIC_PID", "workerId"];
  const participant = ID_NAMES.map((name) => query.get(name)).find(Boolean) ?? "";
  const SETTLE_MS = 250; // The second half of a double tap must not rate the next sentence.
  const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

  // Where the browser refuses storage, the token rides in the address, which a reload keeps.
  function ownToken() {
    const bytes = crypto.getRandomValues(new Uint8Array(16));
    const fresh = Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
    try {
      if (!localStorage.getItem("catgan-rater")) localStorage.setItem("catgan-rater", fresh);
      return localStorage.getItem("catgan-rater");
    } catch {
      const token = location.hash.match(/^#rater=(\w+)$/)?.[1] ?? fresh;
      history.replaceState(null, "", `#rater=${token}`);
      return token;
    }
  }

  function make(name, ...children) {
    const [tag, ...classes] = name.split(".");
    const element = document.createElement(tag);
    element.className = classes.join(" ");
    element.append(...children.filter((child) => child || child === 0));
    return element;
  }

  const button = (name, onclick, ...children) =>
    Object.assign(make(`button.${name}`, ...children), { type: "button", onclick });
  const readable = (name) => name.replaceAll("_", " ");

  class Form {
    constructor(root) {
      this.root = root;
      this.who = { study: root.dataset.study ?? query.get("study"), participant, token: ownToken() };
      this.body = make("div.rate-body");
      this.status = Object.assign(make("p.rate-status"), { role: "status" });
      this.body.tabIndex = -1;
      root.replaceChildren(this.body, this.status);
      this.send("view");
    }

    say(text, kind = "") {
      this.status.textContent = text;
      this.status.className = `rate-status ${kind}`;
    }

    // Saving is idempotent, so a request whose answer was lost is simply sent again.
    async post(action, values) {
      for (let wait = 500; this.root.isConnected; wait = Math.min(2 * wait, 5000)) {
        try {
          const response = await fetch(`rate/${action}`, {
            method: "POST",
            body: JSON.stringify({ ...this.who, ...values }),
            signal: AbortSignal.timeout?.(15000),
          });
          const reply = await response.json();
          if (response.status < 429) return reply;
        } catch {}
        const lead = action === "answer" ? "Not saved yet" : "The server is not answering";
        this.say(`${lead}. Trying again…`, "problem");
        await sleep(wait);
      }
      return { error: "" };
    }

    async send(action, values = {}) {
      if (this.busy) return;
      this.busy = true;
      if (action === "answer") this.say("Saving…");
      let reply = await this.post(action, values);
      const refusal = reply.error;
      if (refusal && action !== "view") reply = await this.post("view", {});
      this.busy = false;
      if (refusal) this.say(refusal, "problem");
      else if (action === "answer") this.say(values.scores ? "Saved ✓" : "Skipped", "saved");
      else this.say("");
      if ("error" in reply) return;
      this.view = reply;
      this.who.study = reply.study;
      this.show(reply.item, action !== "view");
    }

    show(item, focus = true, scores = []) {
      Object.assign(this, { item, scores, shownAt: performance.now() });
      const { view } = this;
      const warning = view.backup.level === "warning" && make("p.rate-warning", view.backup.text);
      const parts = item ? this.question() : view.finished ? this.ending() : this.opening();
      this.body.replaceChildren(...[...parts, warning].filter(Boolean));
      if (focus) this.body.focus({ preventScroll: true });
      clearTimeout(this.poll);
      if (!item && view.finished && !view.code) this.poll = setTimeout(() => this.send("view"), 3000);
    }

    scale({ anchors }) {
      const rows = anchors.map((anchor, i) => make("li", make("b", i + 1), anchor));
      return make("ol.rate-scale", ...rows);
    }

    opening() {
      const { closed, instructions, questions, round_size: size, backup } = this.view;
      if (closed) return [make("p.rate-big", "This study is closed. Thank you for your interest.")];
      const id = participant ? "the participant id in your link" : "a random id kept in this browser";
      const stored = `We store your scores, when you gave them, and ${id}. No IP address is stored.`;
      return [
        make("p", instructions),
        ...questions.flatMap((question) => [make("h2", question.prompt), this.scale(question)]),
        make("p", `A round has about ${size} sentences, and a few of them check attention. ` +
          "Tap a score or press its key. You can stop, and come back later."),
        make("p.rate-small", stored, backup.level === "fine" && ` ${backup.text}`),
        button("rate-primary", () => this.send("begin"), "Start rating"),
      ];
    }

    question() {
      const { item, view, scores } = this;
      const question = view.questions[scores.length];
      const correcting = item !== view.item;
      const bar = Object.assign(make("progress"), { max: view.total, value: view.done });
      bar.ariaLabel = "Progress";
      const count = correcting ? "Your last answer" : `${view.done + 1} of ${view.total}`;
      const category = make("b", readable(item.category));
      const shown = item.source
        ? [make("p.rate-small", "Original"), make("p.rate-source", item.source),
          make("p.rate-small", "Rewrite, meant to be ", category)]
        : [make("p.rate-small", "Category: ", category)];
      const step = view.questions.length > 1 ? `${scores.length + 1}/${view.questions.length} ` : "";
      const choices = question.anchors.map((anchor, i) => {
        const choice = button("rate-score", (event) => {
          // A double click's second click is ignored even if it is slow. A later click is not.
          if (event.detail < 2 || performance.now() - this.shownAt > 2 * SETTLE_MS) this.score(i + 1);
        }, make("b", i + 1), anchor);
        choice.ariaPressed = String(item.scores?.[scores.length] === i + 1);
        return choice;
      });
      const back = button("rate-minor", () => this.back(), "Back ", make("kbd", "B"));
      back.disabled = !scores.length && (correcting || !view.previous);
      const onward = button("rate-minor", () => this.skip(), correcting ? "Keep it " : "Skip ", make("kbd", "S"));
      return [
        make("div.rate-progress", bar, make("span", count)),
        make("div.rate-item", ...shown, make("p.rate-text", item.text)),
        make("h2", step, question.prompt),
        make("div.rate-scores", ...choices),
        make("div.rate-row", back, onward),
        make("details", make("summary", "Instructions"), make("p.rate-small", view.instructions)),
      ];
    }

    ending() {
      const { code, more, closed, previous } = this.view;
      const waiting = "Your ratings are being backed up. Your completion code will appear here, " +
        "usually within a minute. Please keep this page open.";
      return [
        make("p.rate-big", "Thank you! This round is complete."),
        code ? make("p", "Your completion code: ", make("code.rate-code", code)) : make("p", waiting),
        !more && make("p", "You have seen every sentence in this study."),
        make("div.rate-row",
          previous && button("rate-minor", () => this.back(), "Back ", make("kbd", "B")),
          more && !closed && button("rate-primary", () => this.send("begin"), "Rate another round")),
      ];
    }

    get ready() {
      return this.item && !this.busy && performance.now() - this.shownAt > SETTLE_MS;
    }

    score(value) {
      if (!this.ready) return;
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

    skip() {
      if (!this.ready) return;
      if (this.item === this.view.item) this.send("answer", { item: this.item.handle, scores: null });
      else this.show(this.view.item);
    }

    back() {
      if (this.busy || !this.view) return;
      this.say("");
      if (this.scores.length) this.show(this.item, true, this.scores.slice(0, -1));
      else if (this.view.previous) this.show(this.view.previous);
    }
  }

  let form;
  new MutationObserver(() => {
    const root = document.querySelector(".rate:empty");
    if (root) form = new Form(root);
  }).observe(document.documentElement, { childList: true, subtree: true });

  addEventListener("keydown", (event) => {
    const typing = event.target.closest?.("input, textarea, select");
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (!form?.root.offsetParent || typing || modified || event.repeat) return;
    const key = event.key.toLowerCase();
    if (/^[1-5]$/.test(key)) form.score(Number(key));
    else if (key === "s") form.skip();
    else if (key === "b") form.back();
  });
})();
