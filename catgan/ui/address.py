"""The address is the view: a reload, Back or a copied address brings the same controls back.

`assets/address.js` watches the controls and writes the address. Whenever they have to be set, it
sends the visitor's choices here, and applies the reply only if it is the newest.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import gradio as gr

from catgan.errors import CatGANError
from catgan.models.catalogue import Catalogue
from catgan.serving.service import Service
from catgan.ui.controls import EVENT
from catgan.ui.link import Link
from catgan.ui.views.markup import parts

IN_BROWSER: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    "trigger_mode": "multiple",
}


def _host(resolve: Callable[[Any], Any]) -> gr.HTML:
    """The element that calls the script and shows notices. Its calls bypass Gradio's queue."""
    return gr.HTML(
        server_functions=[resolve], elem_classes="address", padding=False, apply_default_css=False
    )


def _start(host: gr.HTML, method: str, settings: object) -> None:
    """Have the element call this method of the script when it appears."""
    arguments = f"{json.dumps(settings)}, {{trigger, props, server}}"
    host.js_on_load = f"catganAddress.{method}({arguments});"


def _asked(link: object) -> dict[str, str]:
    """The keys and values that a browser sent, without any value that is not text."""
    pairs = link.items() if isinstance(link, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str)}


class Address:
    """One view's controls: it makes their components, and keeps their values in the address.

    `describe` reads each of the view's controls from a `Link`. `place` is the view's `?tab=`, and
    `name` tells apart two views in one place. `catalogue` is refreshed before each reading, and
    says whether links are screened.
    """

    def __init__(
        self,
        place: str,
        tab: gr.Tab | None,
        describe: Callable[[Link], object],
        catalogue: Catalogue | None = None,
        name: str = "",
    ) -> None:
        def resolve(asked: object) -> dict[str, Any]:
            if catalogue:
                catalogue.refresh()
            link = Link(_asked(asked), Service(catalogue) if catalogue else None)
            describe(link)
            notice = parts.notice(" ".join(link.notices)) if link.notices else ""
            return {"updates": link.updates, "defaults": link.defaults, "notice": notice}

        self._empty_link = Link({})
        describe(self._empty_link)
        self.components: dict[str, Any] = {}
        self._place, self._name = place, name or place
        self._host = _host(resolve)
        self.select = self._host.select
        """Fires when the view should be drawn: its controls are set, or the network is back."""
        if tab:
            tab.select(None, js=f"() => catganAddress.go({json.dumps(place)})", **IN_BROWSER)

    def show(self, key: str, **layout: Any) -> Any:
        """Put a control's component on the page, at its default."""
        link = self._empty_link
        self.components[key] = link.makers[key](**link.updates[key], **layout)
        return self.components[key]

    def follow(
        self, view: Callable[..., Any], keys: Sequence[str], outputs: Sequence[Any], **options: Any
    ) -> None:
        """Set `outputs` to `view(*values of keys)` when one of those changes or the view opens.

        A `CatGANError` is shown in the first output if that is HTML. The others stay as they are.
        """

        def guarded(*values: Any) -> Any:
            try:
                return view(*values)
            except CatGANError as error:
                is_html = isinstance(outputs[0], gr.HTML)
                return {outputs[0]: parts.notice(str(error)) if is_html else gr.skip()}

        inputs = [self.components[key] for key in keys]
        triggers = [*(component.change for component in inputs), self.select]
        gr.on(triggers, guarded, inputs, list(outputs), **EVENT | options)

    def keep(
        self,
        undescribed: Mapping[str, Any] | None = None,
        resets: Mapping[str, Sequence[str]] | None = None,
        shared: Sequence[str] = (),
        redraws: bool = True,
        passing: Sequence[str] = (),
    ) -> None:
        """Keep the shown controls in the address, and any `undescribed` components, by their keys.

        Changing a key of `resets` reads the view again, without the choices that it lists.
        The `shared` keys follow the visitor to other places. With `redraws`, coming back to the
        place draws it again. Back passes over changes of the `passing` keys. A view with
        a corpus first opens on the corpus and model that were last chosen elsewhere.
        """
        components = {**self.components, **(undescribed or {})}
        fields = {key: components[key] for key in self._empty_link.updates}
        host, inputs = self._host, list(fields.values())
        settings = {
            "name": self._name,
            "place": self._place,
            "keys": list(fields),
            "values": [control.value for control in inputs],
            "resets": resets or {},
            "shared": shared,
            "redraws": redraws,
            "passing": passing,
            "follows": "corpus" in fields,
        }
        _start(host, "attach", settings)

        def js(method: str, single: bool = False) -> str:
            call = (
                f"catganAddress.{method}({json.dumps(self._name)}, values.slice(0, {len(inputs)}))"
            )
            return f"(...values) => {call}[0]" if single else f"(...values) => {call}"

        gr.on([control.change for control in inputs], None, inputs, js=js("changed"), **IN_BROWSER)
        host.apply(None, inputs, inputs, js=js("updates", len(inputs) == 1), **IN_BROWSER).then(
            None, inputs, js=js("applied"), **IN_BROWSER
        )

    def refresh_after(self, event: Any) -> None:
        """Read the address again after `event`, since the defaults may have changed."""
        event.then(None, js=f"() => catganAddress.refresh({json.dumps(self._name)})", **IN_BROWSER)


class Navigator:
    """Selects the tab, and the part of it, that the address names.

    `place_of` says where a link belongs that names a model and no tab.
    """

    def __init__(self, place_of: Callable[[str], str]) -> None:
        def resolve(asked: object) -> dict[str, str]:
            return {"place": place_of(_asked(asked).get("model", ""))}

        self._host = _host(resolve)

    def steer(self, tabs: gr.Tabs, switches: Mapping[gr.Tab, gr.Radio]) -> None:
        """Each tab is a place, by its id. In a tab with a switch, each of its choices is one."""
        places: dict[Any, Any] = {}
        for tab in tabs.children:
            if isinstance(tab, gr.Tab) and tab.visible:
                choices = switches[tab].choices if tab in switches else [(tab.label, tab.id)]
                places |= {place: tab.id for _, place in choices}
        _start(self._host, "navigate", {"tabs": places, "first": next(iter(places))})
        select = f"""() => {{
            const {{ tab, place }} = catganAddress.selection();
            const switched = {json.dumps([tab.id for tab in switches])};
            const parts = switched.map((id) => (id === tab ? {{ value: place }} : {{}}));
            return [{{ selected: tab }}, ...parts].map((to) => ({{ __type__: "update", ...to }}));
        }}"""
        self._host.apply(None, None, [tabs, *switches.values()], js=select, **IN_BROWSER)
        for tab, switch in switches.items():
            go = "(place) => catganAddress.go(place)"
            gr.on([tab.select, switch.input], None, switch, js=go, **IN_BROWSER)


def switched_parts(titles: Mapping[str, str], elem_id: str) -> tuple[gr.Radio, list[gr.Column]]:
    """A switch between the parts of a tab, and an empty column for each. `titles` is by place."""
    places, choices = list(titles), [(title, place) for place, title in titles.items()]
    look: dict[str, Any] = {"container": False, "elem_id": elem_id, "elem_classes": "switch"}
    switch = gr.Radio(choices, value=places[0], label="Topic", **look)
    columns = [gr.Column(visible=place == switch.value) for place in places]
    update = "({ __type__: 'update', visible: place === chosen })"
    script = f"(chosen) => {json.dumps(places)}.map((place) => {update})"
    switch.change(None, switch, columns, js=script, **IN_BROWSER)
    return switch, columns
