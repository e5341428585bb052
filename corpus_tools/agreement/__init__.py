"""Several people's labels on the same paragraphs: how far they agree, and what becomes gold."""

from corpus_tools.agreement.adjudication import Policy, Rule, Verdict, adjudicate
from corpus_tools.agreement.disputes import Dispute, find_disputes
from corpus_tools.agreement.measures import measure_agreement
from corpus_tools.agreement.readings import Paragraph, gather, paragraph_key

__all__ = [
    "Dispute",
    "Paragraph",
    "Policy",
    "Rule",
    "Verdict",
    "adjudicate",
    "find_disputes",
    "gather",
    "measure_agreement",
    "paragraph_key",
]
