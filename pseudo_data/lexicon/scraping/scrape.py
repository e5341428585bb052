"""Looking up each word of a list, and knowing when to stop."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from urllib.parse import quote

import requests
from requests_cache import CachedSession

from corpus_tools.errors import LexfusionError
from corpus_tools.progress import Tally, log
from pseudo_data.lexicon.gloss import Gloss, drop_repeats
from pseudo_data.lexicon.scraping.polite import RESUME, DisallowedError, why
from pseudo_data.lexicon.scraping.session import MISSES, open_session
from pseudo_data.lexicon.scraping.sites import SITES
from pseudo_data.lexicon.scraping.sites.site import Page, Site, UnknownLayoutError
from pseudo_data.lexicon.senses import Entry, entry_glosses

MAX_RUN = 5


class Outcome(Enum):
    FOUND = "words found"
    MISSED = "words missed"
    DISALLOWED = "words disallowed by robots.txt"
    FAILED = "words failed"
    UNPARSED = "pages not understood"


def scrape(
    words: Iterable[str],
    site: str,
    *,
    base_url: str | None = None,
    contact: str | None = None,
    delay: float = 1.0,
    tally: Tally | None = None,
) -> Iterator[Gloss]:
    """The glosses that `site` has for `words`, with at least `delay` seconds between requests."""
    if site not in SITES:
        raise LexfusionError(f"no site named {site!r}", cure=f"use {', '.join(SITES)}")
    lexicon = SITES[site]
    tally = Tally() if tally is None else tally
    base_url = (base_url or lexicon.base_url).rstrip("/")
    if base_url == lexicon.base_url:
        log.info(f"{site}: {lexicon.terms}")
        if not contact:
            log.warning("the site cannot tell whom to write to; give --contact")
            delay = max(delay, lexicon.anonymous_delay)
    with open_session(base_url, contact, delay) as session:
        yield from drop_repeats(_Scraper(lexicon, base_url, session, tally).run(words), tally)


class _Scraper:
    def __init__(self, site: Site, base_url: str, session: CachedSession, tally: Tally) -> None:
        self.site = site
        self.base_url = base_url
        self.session = session
        self.tally = tally
        self.since_found: Counter[Outcome] = Counter()  # a miss does not break a run
        self.unparsed: list[str] = []
        self.failed: list[str] = []

    def run(self, words: Iterable[str]) -> Iterator[Gloss]:
        for word in words:
            glosses: list[Gloss] = []
            try:
                glosses = self._look_up(word)
                outcome = Outcome.FOUND if glosses else Outcome.MISSED
            except DisallowedError:
                outcome = Outcome.DISALLOWED
            except UnknownLayoutError:
                outcome = Outcome.UNPARSED
                self.unparsed.append(word)
            except (requests.RequestException, ValueError) as error:
                outcome = Outcome.FAILED
                self.failed.append(f"{word}: {why(error)}")
            self._count(outcome)
            yield from glosses
        self._finish()

    def _look_up(self, word: str) -> list[Gloss]:
        """Try the site's spellings in turn, and one that a page refers to."""
        for spelling in dict.fromkeys(self.site.spellings(word)):
            page = self._page(spelling)
            if page.see:
                page = self._page(page.see)
            entry = Entry(spelling, page.definitions, self.site.name, self.site.conversion)
            if glosses := list(entry_glosses(entry, Tally())):
                return glosses
        return []

    def _page(self, spelling: str) -> Page:
        reply = self._get(spelling)
        if reply.status_code in MISSES:
            return Page()
        reply.raise_for_status()
        try:
            return self.site.parse(reply.content.decode("utf-8-sig"))
        except (UnknownLayoutError, UnicodeDecodeError):
            # It may be a passing notice or a captcha, which the next run should not see again.
            self.session.cache.delete(requests=[r.request for r in (*reply.history, reply)])
            raise UnknownLayoutError from None

    def _get(self, spelling: str) -> requests.Response:
        for path in self.site.paths:
            with suppress(DisallowedError):
                return self.session.get(self.base_url + path.format(word=quote(spelling, safe="")))
        raise DisallowedError

    def _count(self, outcome: Outcome) -> None:
        self.tally[outcome.value] += 1
        self.since_found[outcome] += 1
        if outcome is Outcome.FOUND:
            self.since_found.clear()
        if self.since_found[Outcome.UNPARSED] >= MAX_RUN:
            raise self._layout_changed()
        if self.since_found[Outcome.FAILED] >= MAX_RUN:
            raise self._not_answering()

    def _finish(self) -> None:
        """A list too short for a run must not end in an empty file either."""
        if not self.tally[Outcome.FOUND.value]:
            if self.unparsed:
                raise self._layout_changed()
            if self.failed:
                raise self._not_answering()
            if self.tally[Outcome.DISALLOWED.value]:
                raise LexfusionError(
                    f"robots.txt of {self.site.name} disallows these pages",
                    cure="use another site, or a dump with `lexicon import`",
                )
            log.warning(f"{self.site.name} has none of the words; check the list and the address")
        if self.failed:
            log.warning(f"not fetched: {'; '.join(self.failed[:10])}; run again to retry")
        if self.unparsed:
            log.warning(f"pages not understood: {', '.join(self.unparsed[:10])}")

    def _layout_changed(self) -> LexfusionError:
        return LexfusionError(
            f"the layout changed: pages of {self.site.name} no longer parse "
            f"({', '.join(self.unparsed[-MAX_RUN:])})",
            cure="check --site and the address, upgrade lexfusion, or use `lexicon import`",
        )

    def _not_answering(self) -> LexfusionError:
        return LexfusionError(f"{self.site.name} keeps failing ({self.failed[-1]})", cure=RESUME)
