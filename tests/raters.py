"""A small study with a known answer key, and a scripted rater."""

from catgan.study import create
from catgan.study.design import CHECK, Item

SCORES = {"strong-system": 5, "weak-system": 3, CHECK: 1}


def study(each=10, source="", name="trial"):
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
    return create.create(name, {}, outside=items)


def author(study, shown):
    return next(item for item in study.items if item.text == shown["text"])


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
