"""One evolutionary iteration as a knock-out: the children, and who survived each stage."""

from catgan.data.text.detokenize import render
from catgan.data.text.tokens import Tokenizer
from catgan.evaluation.history import DECIMALS, Entry, fitness
from catgan.ui.views import colours, markup

_OBJECTIVES = {
    "CatRa": "look more real than the average real sentence",
    "CatRS": "look more real than one real sentence, pair by pair",
}
DIRECTIONS = {-1: "softer", 0: "scheduled", 1: "sharper"}
HTML = markup.macros("evolution")
_F_TEMP = markup.parts.term(
    "F_temp ↑",
    "How real the discriminator finds the child's sentences, from 0 to 1. "
    "At 0.5 it cannot tell them from real ones.",
)
_F_OBJ = markup.parts.term("F_obj ↑", "F_temp plus a small bonus for diversity, λ × NLL_div.")


def bracket(entry: Entry, tokenizer: Tokenizer) -> str:
    """Each child's sentence is shown too, if the log has them."""
    children = entry["children"]
    families: dict[tuple[int, str], list[int]] = {}
    for index, child in enumerate(children):
        families.setdefault((child["parent"], child["objective"]), []).append(index)
    several = len(entry["survivors"]) > 1

    def family(index: int) -> str:
        child = children[index]
        return child["objective"] + (f", parent {child['parent'] + 1}" if several else "")

    def outcome(index: int, rivals: list[int], winners: list[int], key: str, prize: str) -> str:
        best = {fitness(children[i], key) for i in rivals if i in winners}
        level = [i for i in rivals if fitness(children[i], key) in best]
        tied = index in level and any(i not in winners for i in level)
        return HTML.outcome(index in winners, prize, tied)

    def titled(index: int, title: str) -> str:
        if "sentences" not in entry:
            return title
        return HTML.child(title, render(entry["sentences"]["tokens"][index], tokenizer))

    def temperature_row(index: int, rivals: list[int]) -> list[str]:
        child = children[index]
        title = titled(index, f"τ {child['tau']:.2f}, {DIRECTIONS[child['direction']]}")
        result = outcome(index, rivals, entry["first_stage"], "f_temp", "goes on")
        return [title, f"{child['f_temp']:.{DECIMALS}f}", result]

    def objective_row(index: int) -> list[str]:
        child = children[index]
        title = titled(index, f"{family(index)}, τ {child['tau']:.2f}")
        result = outcome(index, entry["first_stage"], entry["survivors"], "f_obj", "survives")
        return [title, f"{child['nll_div']:.3f}", f"{child['f_obj']:.{DECIMALS}f}", result]

    first_stage = [
        HTML.group(
            f"Trained with {family(members[0])}",
            f"Goal: {_OBJECTIVES.get(objective, objective)}.",
            colours.OBJECTIVES.get(objective, colours.NEUTRAL),
            ["Child", _F_TEMP, ""],
            [temperature_row(index, members) for index in members],
        )
        for (_, objective), members in families.items()
    ]
    final = HTML.group(
        "The finalists",
        "The survivor is the next iteration's parent, and the discriminator trains against it.",
        colours.model_look("catgan").colour,
        ["Child", markup.parts.metric("nll_div"), _F_OBJ, ""],
        [objective_row(index) for index in entry["first_stage"]],
    )
    return str(HTML.bracket(first_stage, final, entry.get("sentences")))
