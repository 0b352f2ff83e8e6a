"""What a study's models are called now. The study itself keeps the names that it was made with."""

from catgan.models.catalogue import Catalogue, corpus_of
from catgan.study.design import Study


def present_names(study: Study, catalogue: Catalogue | None = None) -> dict[str, str]:
    """A name that has passed to other weights gets the digest of those that were rated."""
    names = {name: name for name in study.models}
    if weights := study.provenance.get("weights"):
        catalogue = catalogue or Catalogue()
        for name, digest in weights.items():
            known = catalogue.checkpoints.get(name)
            if known is None or known.weights_digest != digest:
                former = f"{name} ({digest[:6]})" if known else name
                names[name] = catalogue.name_of_weights(digest, corpus_of(name)) or former
    clashing = {name for name in names.values() if list(names.values()).count(name) > 1}
    return {then: then if now in clashing else now for then, now in names.items()}
