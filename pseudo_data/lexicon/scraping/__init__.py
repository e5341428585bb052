"""Glosses from online lexicons, fetched politely."""

from pseudo_data.lexicon.scraping.scrape import scrape
from pseudo_data.lexicon.scraping.word_list import read_words

__all__ = ["read_words", "scrape"]
