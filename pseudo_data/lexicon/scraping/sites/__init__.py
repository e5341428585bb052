"""One small parser a site."""

from pseudo_data.lexicon.scraping.sites.moedict import MOEDICT
from pseudo_data.lexicon.scraping.sites.wiktionary import WIKTIONARY
from pseudo_data.lexicon.scraping.sites.zdic import ZDIC

SITES = {site.name: site for site in (MOEDICT, ZDIC, WIKTIONARY)}
