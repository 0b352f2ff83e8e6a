// Plays the Learn tab's live run. `catgan/ui/tabs/live_run.py` has the server's side.
//
// The server trains only as far as this script asks, and it asks for little more than it shows.
window.catganLive ??= (() => {
  const FRAME_MS = 100, RETRY_MS = 2000, FRAMES_AHEAD = 8;
  const MARKS = { valid: "✓ valid", wrong: "⇄ wrong category", nonsense: "✗ nonsense" };
  let run, previous, playing = false;

  const find = (selector) => document.querySelector(`#live ${selector}`);
  const findAll = (selector) => document.querySelectorAll(`#live ${selector}`);
  const percent = (share) => `${Math.round(100 * share)}%`;
  const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const lastIteration = () => run.frames[0]?.of ?? Infinity;
  const isVisible = () => !document.hidden && Boolean(find(".loop")?.offsetParent);

  function say(name, text) {
    const target = find(`[data-shows="${name}"]`);
    if (target.textContent !== text) target.textContent = text;
  }

  function element(className, ...children) {
    const made = Object.assign(document.createElement("div"), { className });
    made.append(...children);
    return made;
  }

  function drawSentences(kind, sentences) {
    findAll(`[data-rows="${kind}"] li`).forEach((row, index) => {
      const { words, mark, score } = sentences[index], [, text, verdict, realness] = row.children;
      text.textContent = words.join(" ");
      verdict.textContent = kind === "generated" ? MARKS[mark] : "";
      row.dataset.mark = mark;
      realness.textContent = percent(score);
      realness.style.setProperty("--share", percent(score));
    });
  }

  // Before the first iteration there are no results, so the bracket is drawn empty.
  function drawContest({ children, first_stage: finalists = [], survivors = [] }) {
    const { objective, children: count } = run.switches;
    const objectives = objective === "both" ? ["CatRa", "CatRS"] : [objective];
    const unborn = count === "one" ? [{ objective: "Child" }] : objectives.flatMap((name) => Array(3).fill({ objective: name }));
    const brood = children ?? unborn;
    const chip = (title, fitness, won) =>
      element(won ? "chip wins" : "chip", element("", title), element("fitness", fitness?.toPrecision(3) ?? "–"));
    const families = [...new Set(brood.map((child) => child.objective))].map((name) => {
      const members = [...brood.entries()].filter(([, child]) => child.objective === name);
      const chips = members.map(([index, child]) => chip(`τ ${child.tau ?? ""}`, child.f_temp, finalists.includes(index)));
      const [index, finalist] = members.find(([index]) => finalists.includes(index)) ?? [];
      const title = survivors.includes(index) ? `✓ ${name} survives` : name;
      return element("family", element("objective", name), element("chips", ...chips), chip(title, finalist?.f_obj, survivors.includes(index)));
    });
    const stages = element("family stages", element("objective", "\u00a0"), element("", "Stage 1: looks most real"), element("", "Stage 2: plus diversity"));
    find('[data-shows="contest"]').replaceChildren(stages, ...families);
  }

  function drawCurves(name, frames) {
    for (const figure of ["valid", "variety"]) {
      const points = frames.map((frame) => `${(100 * frame.iteration) / frame.of},${100 - 100 * frame[figure]}`);
      find(`.${name}.${figure}`).setAttribute("points", points.join(" "));
    }
  }

  function status() {
    if (run.problem) return run.problem;
    if (!run.frames.length) return "Starting the networks…";
    if (!playing && !run.reached) return run.switches.start === "random" ? "The weights are random, so the generator writes gibberish." : "The generator has imitated real sentences for 40 steps.";
    if (!playing) return run.at === lastIteration() ? "Finished. Drag the slider back, or change something below." : "Paused.";
    if (run.at < run.reached) return "Replaying what you have seen.";
    const { watching, others } = run.frames[run.at].source;
    if (!watching && run.at) return "Replaying: this server has already trained with the same seed and switches. Another seed trains afresh.";
    const shared = watching > 1 ? `, shared with ${plural(watching - 1, "visitor")} with the same seed and switches` : "";
    return `Training now${shared}${others ? `, taking turns with ${plural(others, "other run")}` : ""}.`;
  }

  function draw() {
    if (!find(".loop")) return;
    const frame = run.frames[run.at], before = previous?.frames[previous.reached];
    find(".play").textContent = playing ? "Pause" : run.at === lastIteration() ? "Replay" : "Play";
    document.getElementById("live").classList.toggle("stale", !frame);
    say("status", status());
    say("iteration", String(run.at));
    drawContest(frame ?? {});
    drawCurves("current", run.frames.slice(0, run.at + 1));
    drawCurves("previous", previous?.frames.slice(0, previous.reached + 1) ?? []);
    say("previous", before ? `Faint: the last run, with ${percent(before.valid)} valid and ${percent(before.variety)} variety at iteration ${before.iteration}.` : "");
    Object.assign(find("input"), { max: frame?.of ?? 1, value: run.at });
    if (!frame) return;
    for (const figure of ["valid", "variety"]) say(figure, percent(frame[figure]));
    for (const kind of ["real", "generated"]) drawSentences(kind, frame[kind]);
    for (const square of findAll("[data-sentence]")) {
      square.style.setProperty("--fill", `${Math.min(100, frame.map[square.dataset.sentence])}%`);
    }
  }

  async function fetchFrames(asking) {
    asking.busy = true;
    const query = new URLSearchParams({ ...asking.switches, first: asking.frames.length });
    const response = await fetch(`learn/frames?${query}`).catch(() => null);
    const { frames, error = "The server cannot be reached.", ...source } = (await response?.json().catch(() => null)) ?? {};
    const isRefused = response?.status === 400;
    asking.problem = frames ? "" : `${error}${isRefused ? "" : " Trying again…"}`;
    asking.frames.push(...(frames ?? []).map((frame) => ({ ...frame, source })));
    if (asking === run) draw();
    if (isRefused) return;
    if (!frames) await new Promise((wake) => setTimeout(wake, RETRY_MS));
    asking.busy = false;
    fetchAhead();
  }

  function fetchAhead() {
    const needed = Math.min(run.wanted + (playing ? FRAMES_AHEAD : 0), lastIteration());
    if (isVisible() && !run.busy && run.frames.length <= needed) fetchFrames(run);
  }

  function show(iteration) {
    run.at = Math.min(iteration, Math.max(0, run.frames.length - 1));
    run.reached = Math.max(run.reached, run.at);
    if (run.at === lastIteration()) playing = false;
    draw();
  }

  function tick() {
    if (!isVisible()) {
      if (playing) goTo(run.at, false);
      return;
    }
    if (playing) run.wanted = run.at + 1;
    if (run.wanted !== run.at && run.frames[run.at + 1]) show(run.wanted);
    fetchAhead();
  }

  // An iteration that has not been trained yet is shown as soon as it has been.
  function goTo(iteration, thenPlay) {
    playing = thenPlay;
    run.wanted = Math.min(iteration, lastIteration());
    show(run.wanted);
  }

  const ACTIONS = {
    click: {
      play: () => goTo(run.at === lastIteration() ? 0 : run.at, !playing),
      step: () => goTo((playing ? run.at : run.wanted) + 1, false),
    },
    input: { scrub: (slider) => goTo(Number(slider.value), false) },
  };
  for (const [type, actions] of Object.entries(ACTIONS)) {
    addEventListener(type, ({ target }) => run && target.closest?.("#live") && actions[target.dataset.does]?.(target));
  }

  return {
    // Begin the run that these controls describe. It plays at once if the last one was played.
    choose(keys, values) {
      const switches = Object.fromEntries(keys.map((key, index) => [key, values[index] ?? 0]));
      if (!run) setInterval(tick, FRAME_MS);
      if (JSON.stringify(switches) !== JSON.stringify(run?.switches)) {
        // A run that was left within a second was only a stop on the way to this one.
        if (run?.reached >= 1000 / FRAME_MS) previous = run;
        playing ||= run?.reached > 0;
        if (playing && switches.seed === run.switches.seed) find(".curves").scrollIntoView({ block: "nearest" });
        run = { switches, frames: [], at: 0, wanted: 0, reached: 0 };
      }
      draw();
    },
  };
})();
