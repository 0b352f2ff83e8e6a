// One tooltip for the whole page, the arrow keys, and the copy-link button. Text is only ever set as text.
(() => {
  const TARGETS = "[data-tip], [data-choices]";
  let tip;

  const element = (tag, className, text = "") =>
    Object.assign(document.createElement(tag), { className, textContent: text });

  function choices(rows) {
    const bars = element("div", "bars");
    for (const [word, share, label, chosen] of rows) {
      const track = element("span", "track");
      track.appendChild(element("i", chosen ? "chosen" : "")).style.width = `${100 * share}%`;
      const name = element("span", chosen ? "name chosen" : "name", chosen ? `▸ ${word}` : word);
      bars.append(name, track, element("span", "value", label));
    }
    return bars;
  }

  function show(event) {
    const target = event.target.closest?.(TARGETS);
    if (!tip) {
      tip = document.body.appendChild(element("div", ""));
      Object.assign(tip, { id: "tip", role: "tooltip" });
    }
    tip.hidden = !target || target.dataset.choices === "[]";
    if (tip.hidden) return;
    tip.replaceChildren(target.dataset.tip ?? choices(JSON.parse(target.dataset.choices)));
    const box = target.getBoundingClientRect();
    const fitsBelow = box.bottom + tip.offsetHeight + 12 < innerHeight;
    tip.style.left = `${Math.max(8, Math.min(box.left, innerWidth - tip.offsetWidth - 8))}px`;
    tip.style.top = `${fitsBelow ? box.bottom + 6 : box.top - tip.offsetHeight - 6}px`;
  }

  const hide = () => tip && (tip.hidden = true);
  for (const type of ["mouseover", "focusin", "click"]) addEventListener(type, show);
  // Moving the focus may scroll the page, and the focused word keeps its tooltip.
  addEventListener("scroll", () => {
    const target = document.activeElement;
    target?.matches(":focus-visible") ? show({ target }) : hide();
  });
  addEventListener("keydown", (event) => event.key === "Escape" && hide());

  // A sentence is one stop for the Tab key, and the arrow keys move among its words.
  addEventListener("keydown", (event) => {
    const side = { ArrowLeft: "previousElementSibling", ArrowRight: "nextElementSibling" }[event.key];
    if (!side || !event.target.matches?.(".word")) return;
    event.preventDefault();
    event.target[side]?.focus();
  });

  // Gradio gives each radio button a group of its own, so the browser's arrow keys go astray.
  addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 }[event.key];
    if (!step || event.altKey || !event.target.matches?.(".wrap > label > [type=radio]")) return;
    event.preventDefault();
    const buttons = [...event.target.closest(".wrap").querySelectorAll("[type=radio]")];
    const next = buttons.at((buttons.indexOf(event.target) + step) % buttons.length);
    next.focus();
    next.click();
  });

  // On a Space the page is in a frame, and the Hub's address bar does not follow a Gradio app.
  addEventListener("click", async ({ target }) => {
    if (target.id !== "copy-link") return;
    try {
      await navigator.clipboard.writeText(catganAddress.link());
      target.textContent = "Link copied ✓";
      setTimeout(() => (target.textContent = "Copy link"), 3000);
    } catch {
      prompt("The link to this view:", catganAddress.link());
    }
  });
})();
