// "You are the discriminator". `catgan/serving/game.py` deals, and `rate.js` has the shared parts.
(() => {
  if (!window.catganRate) return; // The browser is on its way to a study's form.
  const { make, sleep, ownToken, insist, cameForAStudy } = window.catganRate;
  const SIDES = ["A", "B"];
  const KEYS = { a: 0, 1: 0, b: 1, 2: 1 };
  const POLL_MS = 600;
  const ABSENT = "Our discriminator needs CatGAN (pretrained), which is missing here or still loading.";
  const ABOUT = "The discriminator is a linear probe on a language model. It also picks among the drafts " +
    "of CatGAN (pretrained), so that model’s sentences fool it easily.";

  const button = (name, onclick, ...children) =>
    Object.assign(make(`button.${name}`, ...children), { type: "button", onclick });
  const isAnswered = (round) => "chosen" in round;
  const visitorIsRight = (round) => round.chosen === round.real;
  const discriminatorIsRight = ({ chances, real }) => chances[real] > chances[1 - real];
  const count = (rounds, test) => rounds.filter(test).length;
  const percent = (share) => `${Math.min(99, Math.max(1, Math.round(100 * share)))}%`;

  function goToStudy() {
    document.getElementById("study").scrollIntoView();
    document.querySelector("#rating .rate-body")?.focus({ preventScroll: true });
  }

  class Game {
    constructor(root) {
      Object.assign(this, { root, rounds: [], place: 0 });
      this.body = Object.assign(make("div.game-body"), { tabIndex: -1 });
      this.status = Object.assign(make("p.game-status"), { role: "status" });
      root.replaceChildren(this.body, this.status);
      root.closest("details").open = !cameForAStudy;
      // Nothing is fetched or written until somebody looks.
      new IntersectionObserver((entries) => {
        const onScreen = root.classList.toggle("on-screen", entries.at(-1).isIntersecting);
        if (onScreen && !this.token) this.start("view", false);
      }).observe(root);
    }

    // Returns whether the server answered. The rounds are then up to date.
    async send(action, values = {}) {
      this.busy = true;
      const reply = await insist(`game/${action}`, { token: this.token, ...values }, this.root, (problem) => {
        this.status.textContent = problem;
      });
      this.status.textContent = "";
      this.busy = false;
      if ("error" in reply) this.body.replaceChildren(...this.apology(reply.error));
      else Object.assign(this, reply);
      return !("error" in reply);
    }

    // Show the open round, or the result. While no pair is in stock, wait for one.
    async start(action, focus = true) {
      if (this.busy) return;
      this.token ??= ownToken();
      this.status.textContent = "Dealing…";
      if (!(await this.send(action))) return;
      this.place = count(this.rounds, isAnswered);
      if (this.place < this.rounds.length || this.place === this.total) return this.show(focus);
      this.status.textContent = "The models are writing…";
      await sleep(POLL_MS);
      this.start("view", focus);
    }

    async choose(side) {
      const round = this.rounds[this.place];
      if (this.busy || !round || isAnswered(round)) return;
      if (!(await this.send("answer", { item: round.handle, side }))) return;
      // After a restart of the server, or a new game in another window, this round is gone.
      if (this.rounds[this.place]?.handle !== round.handle) return this.start("view");
      this.show(true);
      if (this.place + 1 === this.total) dispatchEvent(new Event("catgan-game-over"));
    }

    next() {
      if (this.place + 1 === this.rounds.length && this.rounds.length < this.total) return this.start("view");
      this.place++;
      this.show(true);
    }

    // The truth is shown at once, and the discriminator's verdict as soon as it has one.
    async awaitVerdicts() {
      const { rounds, token } = this;
      await sleep(POLL_MS);
      if (this.rounds !== rounds) return;
      const reply = await insist("game/view", { token }, this.root, () => {});
      if (this.rounds !== rounds || this.busy || reply.rounds?.[0].handle !== rounds[0].handle) return;
      this.rounds = reply.rounds;
      if (JSON.stringify(rounds) === JSON.stringify(reply.rounds)) return this.awaitVerdicts();
      this.show(this.root.contains(document.activeElement));
    }

    show(focus) {
      const round = this.rounds[this.place];
      this.body.replaceChildren(this.tally(), ...(round ? this.round(round) : this.ending()).filter(Boolean));
      if (this.rounds.some((played) => played.judging)) this.awaitVerdicts();
      if (!focus) return;
      const onward = this.body.querySelector(".game-next");
      (onward ?? this.body).focus({ preventScroll: true });
      (onward ?? this.body).scrollIntoView({ block: "nearest" });
    }

    // A mark for each round, for the visitor and for the discriminator.
    tally() {
      const row = (name, outcome) => {
        const marks = Array.from({ length: this.total }, (_, place) => {
          const right = this.rounds[place] ? outcome(this.rounds[place]) : undefined;
          if (right === undefined) return make(place === this.place ? "i.current" : "i");
          return right ? make("i.right", "✓") : make("i.wrong", "✗");
        });
        return make("p", make("span", name), ...marks);
      };
      return make("div.game-tally",
        row("You", (round) => (isAnswered(round) ? visitorIsRight(round) : undefined)),
        row("Discriminator", (round) => (round.chances ? discriminatorIsRight(round) : undefined)));
    }

    round(round) {
      const answered = isAnswered(round);
      const sides = round.texts.map((text, side) => {
        const author = side === round.real ? "A person" : `Model: ${round.model}`;
        const remarks = [
          side === round.chosen && "your pick",
          round.chances && `discriminator: ${percent(round.chances[side])} real`,
        ];
        const truth = answered && [make("b", author), ...remarks.filter(Boolean).map((remark) => ` · ${remark}`)];
        const choice = button("game-side", () => this.choose(side),
          make("kbd", SIDES[side]), make("span.game-text", text), make("span.game-truth", ...(truth || [])));
        choice.disabled = answered;
        choice.classList.toggle("real", side === round.real);
        return choice;
      });
      const question = `${this.place + 1} of ${this.total}. Which did a person write, in a ${round.category} review?`;
      return [make("h3", question), make("div.game-sides", ...sides), ...(answered ? this.reveal(round) : [])];
    }

    reveal(round) {
      const right = visitorIsRight(round);
      let opinion = round.judging ? "The discriminator is reading…" : "There is no discriminator just now.";
      if (round.chances) {
        opinion = discriminatorIsRight(round) ? "The discriminator found the person." : "The discriminator was fooled.";
        if (round.own_draft) opinion += " It picked this model’s sentence from drafts, so it is easily fooled here.";
      }
      const outcome = make("p.game-outcome", right ? make("b.right", "✓ Right. ") : make("b.wrong", "✗ Fooled. "), opinion);
      const last = this.place + 1 === this.total;
      const onward = button("game-primary.game-next", () => this.next(), last ? "See your score " : "Next ", make("kbd", "Enter"));
      outcome.id = "game-outcome";
      onward.setAttribute("aria-describedby", outcome.id); // It takes the focus, so this is read out.
      return [make("div.game-reveal", outcome, onward)];
    }

    ending() {
      const { rounds, total } = this;
      const judged = rounds.filter((round) => round.chances);
      const [yours, its] = [count(judged, visitorIsRight), count(judged, discriminatorIsRight)];
      const score = (name, right, of) => make("p", make("b", `${right} of ${of}`), name);
      let result = ["The discriminator wins.", "It is a draw.", "You beat the discriminator."][Math.sign(yours - its) + 1];
      if (judged.length < total) result += ` It played only ${judged.length} of the rounds, and you got ${yours} of those.`;
      if (!judged.length) result = "You played alone.";
      if (rounds.some((round) => round.judging)) result = "The discriminator is still reading…";
      return [
        make("div.game-scores",
          score("You", count(rounds, visitorIsRight), total),
          judged.length > 0 && score("Our discriminator", its, judged.length)),
        make("p.game-result", result),
        make("p.game-small", `Guessing gets ${total / 2} on average. `,
          judged.length ? ABOUT : ABSENT),
        this.offers("Play again", () => this.start("begin")),
      ];
    }

    apology(problem) {
      this.rounds = [];
      return [
        make("p.game-result", problem),
        make("p", "You can still judge the models’ sentences in the study below."),
        this.offers("Try again", () => this.start("view")),
      ];
    }

    offers(label, again) {
      return make("div.game-offers",
        button("game-primary", goToStudy, "Help us: rate for the study"), button("game-again", again, label));
    }
  }

  let game;
  new MutationObserver(() => {
    const root = document.querySelector(".game:empty");
    if (root) game = new Game(root);
  }).observe(document.documentElement, { childList: true, subtree: true });

  addEventListener("keydown", (event) => {
    const side = KEYS[event.key.toLowerCase()];
    if (side !== undefined && window.catganRate.keyIsFor(event) === "game") game.choose(side);
  });
})();
