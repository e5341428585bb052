"""Dictionary glosses: from dumps, from the default data and from online lexicons."""

from pseudo_data.lexicon.gloss import Gloss, dump_glosses
from pseudo_data.lexicon.importing import iter_glosses

__all__ = ["Gloss", "dump_glosses", "iter_glosses"]
