"""A scripted rater of any kind of study, who passes its attention checks."""

from catgan.study.design import CHECK


def attentive_scores(study, shown, variation):
    """Scores for the item shown, which differ with `variation` unless the item is a check."""
    texts = {shown["text"], shown["other_text"]}
    item = next(item for item in study.items if {item.text, item.other_text} == texts)
    if study.pairwise and item.model == CHECK:
        return [1 if shown["text"] == item.text else 2]
    if study.pairwise:
        return [1 + variation % 4]
    questions = range(len(study.questions))
    return [1 if item.model == CHECK else 3 + (variation + number) % 3 for number in questions]


def rate(rater, until=None):
    """Answers until `until` items are done or the round ends, and returns the views on the way."""
    views = [rater.ask("begin")]
    while (shown := views[-1]["item"]) and (done := views[-1]["done"]) != until:
        scores = attentive_scores(rater.study, shown, len(shown["text"]) + done)
        views.append(rater.answer(shown, *scores))
    return views
