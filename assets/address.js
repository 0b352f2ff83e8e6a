// Keeps the address and the controls in step. `catgan/ui/address.py` has the server's side.
//
// A place is a tab, or a part of one, and `?tab=` names it. A view is a group of controls in a
// place. Its link holds what the visitor chose, and the server fills in the rest.
window.catganAddress ??= (() => {
  const SETTLED_MS = 800; // Changes closer together than this are one step of Back.
  const WRITE_MS = 120; // Safari refuses an address that changes more often.
  const RETRY_MS = 2000;
  const views = new Map();
  let navigator, place, arriving = false, like = "", lastChange = 0, timer;

  const query = () => new URLSearchParams(location.search);
  const text = (value) => (Array.isArray(value) ? value.join(",") : String(value ?? ""));
  const readable = (params) => String(params).replace(/^(?=.)/, "?").replace(/%(2F|2C|3A|3D)/g, decodeURIComponent);
  const here = () => [...views.values()].filter((view) => view.place === place);
  const texts = (view, values) => Object.fromEntries(view.keys.map((key, i) => [key, text(values[i])]));
  const touched = (view) => Object.keys(view.link).length > 0;
  const pick = (from, keep) => Object.fromEntries(Object.entries(from).filter(([key]) => keep(key)));

  // Parameters that are not ours, such as the theme or a participant's id, stay.
  function write(push, left = here()) {
    const params = query();
    for (const view of left) {
      for (const key of [...view.keys, "model"]) view.shared.includes(key) || params.delete(key);
    }
    params.delete("tab");
    const ours = new URLSearchParams(place === navigator.first ? {} : { tab: place });
    for (const view of here().filter(touched)) {
      ours.set("tab", place);
      for (const [key, value] of Object.entries(view.waiting ? view.link : view.values)) {
        const implied = key === "like" || (key === "corpus" && !view.waiting && "model" in view.values);
        if (!implied && (value || view.defaults[key])) ours.set(key, value);
      }
    }
    for (const [key, value] of params) ours.has(key) || ours.append(key, value);
    const address = `${location.pathname}${readable(ours)}${location.hash}`;
    if (address === location.pathname + location.search + location.hash) return;
    history[push ? "pushState" : "replaceState"](history.state, "", address);
  }

  function record(step) {
    const fresh = performance.now() - lastChange > SETTLED_MS;
    lastChange = performance.now();
    if (fresh) return write(step);
    timer ??= setTimeout(flush, WRITE_MS);
  }

  function flush() {
    if (!timer) return;
    timer = clearTimeout(timer);
    write(false);
  }

  async function call(owner, link) {
    const turn = ++owner.turn;
    for (;;) {
      const reply = await owner.server.resolve(link()).catch(() => null);
      if (turn !== owner.turn) return null; // A newer question has been asked.
      if (reply) return reply;
      await new Promise((wake) => setTimeout(wake, RETRY_MS));
    }
  }

  async function ask(view, redraw, quietly = false) {
    view.waiting = true;
    view.redraw ||= redraw;
    view.tells ||= !quietly; // A quiet question that overtakes another must give its notice.
    const reply = await call(view, () => ((view.edited = new Set()), view.link));
    if (!reply) return;
    view.reply = reply;
    if (view.tells) view.props.value = reply.notice;
    view.tells = false;
    view.trigger("apply");
  }

  function open(view) {
    const asked = Object.fromEntries(query());
    view.link = pick(asked, (key) => view.keys.includes(key));
    const follows = view.follows && (asked.model || (!view.opened && like));
    if (follows) view.link.like = follows;
    view.opened = true;
    ask(view, true);
  }

  async function arrive() {
    timer = clearTimeout(timer);
    const asked = Object.fromEntries(query());
    like = asked.model ?? "";
    arriving = true;
    navigator.turn++;
    let found = asked.tab in navigator.tabs ? asked.tab : navigator.first;
    if (asked.model && !asked.tab) {
      const reply = await call(navigator, () => asked);
      if (!reply) return;
      found = reply.place;
    }
    place = found;
    navigator.trigger("apply");
    here().forEach(open);
  }

  addEventListener("popstate", () => navigator && arrive());
  // While it sets the tabs up, Gradio reports selections that nobody made.
  for (const kind of ["click", "keydown"]) addEventListener(kind, (event) => (arriving &&= !event.isTrusted), true);
  addEventListener("online", () => here().forEach((view) => view.waiting || view.trigger("select")));

  return {
    navigate(settings, host) {
      navigator = { ...settings, ...host, turn: 0 };
      arrive();
    },
    // The view's address without the parameters that are not ours, which may be private.
    link() {
      flush();
      const keys = ["tab", "model", ...here().flatMap((view) => view.keys)];
      const ours = new URLSearchParams([...query()].filter(([key]) => keys.includes(key)));
      return `${location.origin}${location.pathname}${readable(ours)}`;
    },
    selection: () => ({ tab: navigator.tabs[place], place }),

    attach(settings, host) {
      const view = { ...settings, ...host, link: {}, defaults: {}, turn: 0, edited: new Set() };
      view.values = texts(view, settings.values);
      views.set(view.name, view);
      if (view.place === place) open(view);
    },

    go(next) {
      // Gradio may report its first tab before the navigator has read the address.
      if (!navigator || arriving || next === place) return;
      navigator.turn++;
      flush();
      const left = here();
      place = next;
      write(true, left);
      for (const view of here()) {
        if (!view.opened) {
          open(view);
          continue;
        }
        Object.assign(view.link, pick(Object.fromEntries(query()), (key) => view.shared.includes(key)));
        ask(view, view.redraws);
      }
    },

    refresh(name) {
      const view = views.get(name);
      if (view?.opened) ask(view, false, true);
    },

    // Gradio also reports the changes that the page makes itself, so only a difference counts.
    changed(name, values) {
      const view = views.get(name);
      if (!view || view.applying) return;
      const now = texts(view, values);
      const keys = view.keys.filter((key) => now[key] !== view.values[key]);
      if (!keys.length) return;
      const leads = keys.filter((key) => key in view.resets);
      if (leads.length && view.values.model) view.link.like = view.values.model;
      for (const key of leads.flatMap((lead) => view.resets[lead])) delete view.link[key];
      for (const key of keys) {
        view.link[key] = now[key];
        view.edited.add(key);
      }
      view.values = now;
      view.props.value = "";
      if (leads.length) ask(view, false);
      if (view.place === place) record(keys.some((key) => !view.passing.includes(key)));
    },

    // A control that was changed while the server was answering keeps its newer value.
    updates(name, values) {
      this.changed(name, values);
      const view = views.get(name), { updates, defaults } = view.reply;
      view.applying = true;
      view.defaults = defaults;
      return view.keys.map((key) => {
        const update = pick(updates[key], (part) => part !== "value" || !view.edited.has(key));
        if ("value" in update) view.values[key] = text(update.value);
        return { __type__: "update", ...update };
      });
    },

    applied(name, values) {
      const view = views.get(name), chosen = touched(view);
      view.applying = view.waiting = false;
      // What was chosen stays chosen. A control at its default follows the next model's default.
      const kept = (key) => key in view.resets || view.shared.includes(key) || view.values[key] !== view.defaults[key];
      view.link = chosen ? { like: "", ...pick(view.values, kept) } : {};
      if (chosen && view.follows) like = view.values.model ?? (view.values.corpus ? `${view.values.corpus}/` : like);
      if (view.place === place) write(false);
      this.changed(name, values);
      if (view.redraw) view.trigger("select");
      view.redraw = false;
    },
  };
})();
