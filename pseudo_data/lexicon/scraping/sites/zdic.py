"""汉典, in its layouts of 2019 and 2026."""

import re

from bs4 import BeautifulSoup, Tag

from pseudo_data.lexicon.scraping.sites.site import Page, Site, UnknownLayoutError

# Sections that give the same word again are read only where the earlier ones are missing.
_SECTIONS = (
    "section#xxjs .xxjs-item__def, #gyjs .gy-sense__def",
    '[data-type-block="词语解释"] .jnr :is(p, li)',
    '[data-type-block="基本解释"] .jnr li',
    "[data-type-block] .gnr .gc_sy",
)
# Readings, English, sense numbers, translations and quotations.
_NOISE = ".dicpy, .encs, .cino, .ptr, .enbox, .diczx1, .smcs, script, style"
_HEADWORD_OR_PART_OF_SPEECH = re.compile(r"[◎●]|〈.{1,3}〉$")
_EMPTIED_BRACKETS = re.compile(r"[（(]\s*[)）]")


def parse(reply: str) -> Page:
    soup = BeautifulSoup(reply, "html.parser")
    for selector in _SECTIONS:
        if definitions := [text for tag in soup.select(selector) if (text := _definition(tag))]:
            return Page(definitions)
    raise UnknownLayoutError


def _definition(tag: Tag) -> str:
    is_quotation = tag.select_one(".smcs") and not tag.select_one(".cino, .encs")
    if is_quotation or tag.find_parent(class_="enbox"):
        return ""
    for noise in tag.select(_NOISE):
        noise.extract()
    text = _EMPTIED_BRACKETS.sub("", tag.get_text()).strip().lstrip("∶:")
    return "" if _HEADWORD_OR_PART_OF_SPEECH.match(text) else text


ZDIC = Site(
    name="zdic",
    base_url="https://www.zdic.net",
    paths=("/hans/{word}",),
    spellings=lambda word: [word],
    parse=parse,
    terms="© 汉典: read the site's terms before you pass on its glosses",
)
