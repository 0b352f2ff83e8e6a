"""Seeds derived from names, so that no random state has to be saved or shared."""

import hashlib

MAX_SEED = 2**32 - 1


def derive(*parts: object) -> int:
    """A 63-bit seed that depends on every part and on nothing else."""
    digest = hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little") >> 1
