"""One evolutionary iteration as a knock-out: the children, and who survived each stage."""

from html import escape

from catgan.evaluation.history import Entry
from catgan.ui import colours, markup

_OBJECTIVES = {
    "CatRa": "look more real than the average real sentence",
    "CatRS": "look more real than one real sentence, pair by pair",
}
DIRECTIONS = {-1: "softer", 0: "scheduled", 1: "sharper"}
_F_TEMP = markup.term(
    "F_temp ↑",
    "How real the discriminator finds the child's sentences, from 0 to 1. "
    "At 0.5 it cannot tell them from real ones.",
)
_F_OBJ = markup.term("F_obj ↑", "F_temp plus a small bonus for diversity, λ × NLL_div.")


def bracket(entry: Entry) -> str:
    children = entry["children"]
    families: dict[tuple[int, str], list[int]] = {}
    for index, child in enumerate(children):
        families.setdefault((child["parent"], child["objective"]), []).append(index)
    several = len(entry["survivors"]) > 1

    def family(index: int) -> str:
        child = children[index]
        return child["objective"] + (f", parent {child['parent'] + 1}" if several else "")

    first_stage = [
        _group(
            f"Trained with {family(members[0])}",
            f"Goal: {_OBJECTIVES.get(objective, objective)}.",
            colours.OBJECTIVES.get(objective, colours.NEUTRAL),
            ["Child", _F_TEMP, ""],
            [
                _row(
                    f"τ {children[i]['tau']:.2f}, {DIRECTIONS[children[i]['direction']]}",
                    [f"{children[i]['f_temp']:.5f}"],
                    "goes on" if i in entry["first_stage"] else None,
                )
                for i in members
            ],
        )
        for (_, objective), members in families.items()
    ]
    final = _group(
        "The finalists",
        "The survivor is the next iteration's parent, and the discriminator trains against it.",
        colours.model_look("catgan").colour,
        ["Child", markup.metric("nll_div"), _F_OBJ, ""],
        [
            _row(
                f"{family(i)}, τ {children[i]['tau']:.2f}",
                [f"{children[i]['nll_div']:.3f}", f"{children[i]['f_obj']:.5f}"],
                "survives" if i in entry["survivors"] else None,
            )
            for i in entry["first_stage"]
        ],
    )
    return (
        '<div class="bracket">'
        '<h3 class="stage">Stage 1: the best temperature for each objective</h3>'
        f"{markup.cards(first_stage)}"
        f'<h3 class="stage">Stage 2: the best objective</h3>{markup.cards([final])}</div>'
    )


def _row(label: str, cells: list[str], outcome: str | None) -> list[str]:
    if outcome is None:
        return [escape(label), *cells, '<span class="out">out</span>']
    return [escape(label), *cells, f'<strong class="won">✓ {outcome}</strong>']


def _group(title: str, text: str, colour: str, header: list[str], rows: list[list[str]]) -> str:
    return (
        f'<section class="card" style="--accent:{colour}"><h3>{escape(title)}</h3>'
        f"{markup.note(text)}{markup.table(header, rows)}</section>"
    )
