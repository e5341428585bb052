"""The paper's model: a CRF finds mentions, and a biaffine links fusion characters to words."""
