"""A small study with a known answer key, and a scripted rater."""

from dataclasses import replace

from catgan.study import create
from catgan.study.design import CHECK, Item
from catgan.study.owner import Owner

SCORES = {"strong-system": 5, "weak-system": 3, CHECK: 1}


def study(each=10, source="", name="trial", **options):
    items = [
        Item(
            id="",
            model=model,
            category=category,
            text=f"Sentence {m}{c}{n} is here.",
            source=source,
        )
        for m, model in enumerate(("strong-system", "weak-system"))
        for c, category in enumerate(("cats", "dogs"))
        for n in range(each)
    ]
    return create.create(name, {}, outside=items, **options)


def short_rounds(study):
    return replace(study, round_items=2, round_checks=1)


def verify(sessions, code):
    return Owner(sessions.store.path.parent).verify(code)


def author(study, shown):
    return next(item for item in study.items if item.text == shown["text"])


def choice(study, shown):
    """The side that an attentive rater picks in an A/B question."""
    worth = {i.text: SCORES[i.model] for i in study.items if i.model != CHECK}
    worth |= {i.other_text: SCORES[i.other_model] for i in study.items}
    return 1 + (worth[shown["other_text"]] > worth[shown["text"]])


class Rater:
    """`send` is `Sessions.handle`, or anything like it."""

    def __init__(self, send, study, number=0, **who):
        self.study, self.replies, self.send = study, [], send
        self.who = {"study": study.id, "token": f"{number:016}", **who}

    def ask(self, action, **values):
        self.replies.append(self.send(action, self.who | values))
        return self.replies[-1]

    def answer(self, item, *scores):
        return self.ask("answer", item=item["handle"], scores=list(scores) or None)

    def round(self, scores=SCORES):
        """Rates a whole round, and returns the items in the order seen."""
        view, seen = self.ask("begin"), []
        while item := view["item"]:
            seen.append(author(self.study, item))
            view = self.answer(item, *[scores[seen[-1].model]] * len(self.study.questions))
        return seen

    def round_of(self, decide):
        """Gives each item `decide(item)`, which is None for a skip, and returns the last view."""
        view = self.ask("begin")
        while item := view["item"]:
            view = self.answer(item, *filter(None, [decide(item)]))
        return view
