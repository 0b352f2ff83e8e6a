"""The address is the view: a reload, Back or a copied address brings the same controls back.

`assets/address.js` watches the controls and writes the address. Whenever they have to be set, it
sends the visitor's choices here, and applies the reply only if it is the newest.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import gradio as gr

from catgan import paths
from catgan.errors import CatGANError, check_characters
from catgan.ui.link import Link
from catgan.ui.views import markup

IN_BROWSER: dict[str, Any] = {
    "api_visibility": "private",
    "show_progress": "hidden",
    "trigger_mode": "multiple",
}


@cache
def _script() -> str:
    return (paths.ASSETS / "address.js").read_text(encoding="utf-8")


def _host(resolve: Callable[[Any], Any]) -> gr.HTML:
    """The element that runs the script and shows notices. Its calls bypass Gradio's queue."""
    return gr.HTML(
        server_functions=[resolve], elem_classes="address", padding=False, apply_default_css=False
    )


def _start(host: gr.HTML, method: str, settings: object) -> None:
    call = f"catganAddress.{method}({json.dumps(settings)}, {{trigger, props, server}});"
    host.js_on_load = _script() + call


def _asked(link: object) -> dict[str, str]:
    pairs = link.items() if isinstance(link, dict) else ()
    return {key: value for key, value in pairs if isinstance(value, str)}


class Address:
    """Keeps one view's controls in the address, and shows what a link asked for in vain.

    `settle` reads every control's value from a `Link`. `place` is the view's `?tab=`, and `name`
    tells apart two views in one place.
    """

    def __init__(
        self, place: str, tab: gr.Tab | None, settle: Callable[[Link], object], name: str = ""
    ) -> None:
        def resolve(asked: object) -> dict[str, Any]:
            try:
                link = Link({key: check_characters(text) for key, text in _asked(asked).items()})
            except CatGANError as error:
                link = Link({})
                link.refused["link"] = str(error)
            settle(link)
            notice = markup.notice(" ".join(link.refused.values())) if link.refused else ""
            return {"updates": link.updates, "defaults": link.defaults, "notice": notice}

        self._place, self._name = place, name or place
        self._host = _host(resolve)
        self.select = self._host.select
        """Fires when the view should be drawn: its controls are set, or the network is back."""
        if tab:
            tab.select(None, js=f"() => catganAddress.go({json.dumps(place)})", **IN_BROWSER)

    def keep(
        self,
        fields: Mapping[str, Any],
        resets: Mapping[str, Sequence[str]] | None = None,
        shared: Sequence[str] = (),
        redraws: bool = True,
        passing: Sequence[str] = (),
        follows: bool = True,
    ) -> None:
        """`fields` are the controls, by their names in the address.

        Changing a key of `resets` settles the view again, without the choices that it lists.
        The `shared` fields follow the visitor to other places. With `redraws`, coming back to the
        place draws it again. Back passes over changes of the `passing` fields. With
        `follows`, the view first opens on the corpus and model that were last chosen elsewhere.
        """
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
            "follows": follows and "corpus" in fields,
        }
        _start(host, "attach", settings)

        def js(method: str, single: bool = False) -> str:
            call = (
                f"catganAddress.{method}({json.dumps(self._name)}, values.slice(0, {len(inputs)}))"
            )
            return f"(...values) => {call}{'[0]' * single}"

        gr.on([control.change for control in inputs], None, inputs, js=js("changed"), **IN_BROWSER)
        host.apply(None, inputs, inputs, js=js("updates", len(inputs) == 1), **IN_BROWSER).then(
            None, inputs, js=js("applied"), **IN_BROWSER
        )

    def refresh_after(self, event: Any) -> None:
        """Settle the view again after `event`, since its defaults may have changed."""
        event.then(None, js=f"() => catganAddress.refresh({json.dumps(self._name)})", **IN_BROWSER)


class Navigator:
    """Selects the tab, and the part of it, that the address names.

    `place_of` says where a link belongs that names a model and no tab.
    """

    def __init__(self, place_of: Callable[[str], str]) -> None:
        def resolve(asked: object) -> dict[str, str]:
            return {"place": place_of(_asked(asked).get("model", ""))}

        self._host = _host(resolve)

    def steer(self, tabs: gr.Tabs, part: gr.Radio, owner: gr.Tab) -> None:
        """Each tab is a place, by its id. In `owner`, each choice of `part` is one."""
        places = {
            str(tab.id): tab.id for tab in tabs.children if isinstance(tab, gr.Tab) and tab.visible
        }
        first, parts = next(iter(places)), [value for _, value in part.choices]
        del places[str(owner.id)]
        settings = {"tabs": places | dict.fromkeys(parts, owner.id), "first": first}
        host = self._host
        _start(host, "navigate", settings)
        select = f"""() => {{
            const {{ tab, place }} = catganAddress.selection();
            const part = {json.dumps(parts)}.includes(place) ? {{ value: place }} : {{}};
            return [{{ selected: tab }}, part].map((one) => ({{ __type__: "update", ...one }}));
        }}"""
        host.apply(None, None, [tabs, part], js=select, **IN_BROWSER)
        gr.on(
            [owner.select, part.input],
            None,
            part,
            js="(place) => catganAddress.go(place)",
            **IN_BROWSER,
        )
