// One tooltip for the whole page, and the copy-link button. Text is only ever set as text.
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

  // Where the clipboard is refused, the link is simply followed.
  addEventListener("click", (event) => {
    const link = event.target.closest?.("a[data-copy]");
    if (!link || !navigator.clipboard) return;
    event.preventDefault();
    navigator.clipboard.writeText(link.href).then(
      () => (link.textContent = "Link copied ✓"),
      () => location.assign(link.href),
    );
  });
})();
