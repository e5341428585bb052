"""Whether a corpus is fit to be a benchmark: pass, warn or fail, with examples."""

from corpus_tools.checks.findings import Finding, Report, Status
from corpus_tools.checks.run import check_corpus, check_folder

__all__ = ["Finding", "Report", "Status", "check_corpus", "check_folder"]
